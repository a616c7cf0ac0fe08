// Logic and shifts.
#include <functional>

#include "sim/machine/instructions/lanewise.hpp"
#include "sim/machine/instructions/scalar/families.hpp"
#include "sim/machine/instructions/scalar/operands.hpp"

namespace b200sim::machine::scalar {
namespace {

Type take_logic_type(Decoder& decoder) { return take_type_of(decoder, {Type::pred, Type::b16, Type::b32, Type::b64}); }

// and, or, xor, not, cnot

template <typename Operator, typename T>
T bitwise(T a, T b) {
  return Operator{}(a, b);
}

template <typename Operator>
void decode_bitwise(Decoder& decoder) {
  const Type type = take_logic_type(decoder);
  decode_as(decoder, type == Type::b64 ? lanewise<bitwise<Operator, uint64_t>> : lanewise<bitwise<Operator, uint32_t>>,
            type, {type, type});
}

template <typename T>
T complement(T a) {
  return ~a;
}
uint32_t opposite(uint32_t predicate) { return predicate ^ 1; }

void decode_not(Decoder& decoder) {
  const Type type = take_logic_type(decoder);
  const Handler bits = type == Type::b64 ? lanewise<complement<uint64_t>> : lanewise<complement<uint32_t>>;
  decode_as(decoder, type == Type::pred ? lanewise<opposite> : bits, type, {type});
}

Wide logical_not(IntegerType type, Operands in) { return type.value(in.a) == 0; }

void decode_cnot(Decoder& decoder) {
  const Type type = decoder.take_type();
  decode_general<logical_not>(decoder, integer_type(type), type, {type});
}

// lop3

uint32_t look_up_bits(ModeOf<uint32_t> table, uint32_t a, uint32_t b, uint32_t c) {
  const auto entry = [&](uint32_t index) { return 0 - (table.value >> index & 1); };
  const auto by_c = [&](uint32_t index) { return (c & entry(index + 1)) | (~c & entry(index)); };
  const auto by_b = [&](uint32_t index) { return (b & by_c(index + 2)) | (~b & by_c(index)); };
  return (a & by_b(4)) | (~a & by_b(0));
}

struct TestedLookUp {
  uint32_t table;
  bool is_and;
};

Wide look_up_and_test(TestedLookUp form, Operands in) {
  const uint32_t result = look_up_bits({form.table}, in.a, in.b, in.c);
  const bool predicate = form.is_and ? result != 0 && in.d != 0 : result != 0 || in.d != 0;
  return Wide{predicate} << 32 | result;
}

void decode_lop3(Decoder& decoder) {
  const Type type = take_type_of(decoder, {Type::b32});
  const auto table = static_cast<uint32_t>(decoder.literal(4));
  const auto combine = decoder.take_one_of({"or", "and"});
  if (!combine) {
    decoder.set_mode(table);
    decode_as(decoder, lanewise<look_up_bits>, type, {type, type, type});
    return;
  }
  decoder.write_with_predicate(0, type);
  for (const size_t index : {1, 2, 3}) read_padded(decoder, index, type);
  read_padded(decoder, 5, Type::pred);
  decoder.set_mode(TestedLookUp{table, *combine == 1});
  decoder.run(general<TestedLookUp, look_up_and_test>);
}

// shl, shr: an amount above the width counts as the width.

template <typename T>
T shift_left(T a, uint32_t amount) {
  return amount < 8 * sizeof(T) ? a << (amount % (8 * sizeof(T))) : 0;
}

template <typename T>
T shift_right(T a, uint32_t amount) {
  const T shifted = a >> std::min<uint32_t>(amount, 8 * sizeof(T) - 1);
  return std::is_signed_v<T> || amount < 8 * sizeof(T) ? shifted : 0;
}

void decode_shl(Decoder& decoder) {
  const Type type = take_type_of(decoder, {Type::b16, Type::b32, Type::b64});
  decode_as(decoder, type == Type::b64 ? lanewise<shift_left<uint64_t>> : lanewise<shift_left<uint32_t>>, type,
            {type, Type::u32});
}

Handler shift_right_handler(IntegerType type) {
  switch (type.bits) {
    case 16: return type.is_signed ? lanewise<shift_right<int16_t>> : lanewise<shift_right<uint16_t>>;
    case 32: return type.is_signed ? lanewise<shift_right<int32_t>> : lanewise<shift_right<uint32_t>>;
    case 64: return type.is_signed ? lanewise<shift_right<int64_t>> : lanewise<shift_right<uint64_t>>;
    default: Decoder::malformed("shr needs a type of 16, 32 or 64 bits");
  }
}

void decode_shr(Decoder& decoder) {
  const Type type = decoder.take_type();
  decode_as(decoder, shift_right_handler(integer_type(type)), type, {type, Type::u32});
}

// shf

struct Funnel {
  bool left;
  bool wrap;
};

uint32_t funnel_shift(ModeOf<Funnel> form, uint32_t low, uint32_t high, uint32_t amount) {
  const uint32_t limited = form.value.wrap ? amount % 32 : std::min(amount, 32U);
  const uint32_t right = form.value.left ? 32 - limited : limited;
  return shift_left(high, 32 - right) | shift_right(low, right);
}

void decode_shf(Decoder& decoder) {
  const auto direction = decoder.take_one_of({"r", "l"});
  const auto limit = decoder.take_one_of({"clamp", "wrap"});
  if (!direction || !limit) Decoder::malformed("shf needs .l or .r, and .clamp or .wrap");
  const Type type = take_type_of(decoder, {Type::b32});
  decoder.set_mode(Funnel{*direction == 1, *limit == 1});
  decode_as(decoder, lanewise<funnel_shift>, type, {type, type, Type::u32});
}

}  // namespace

void add_logic_instructions(InstructionTable& table) {
  table["and"] = {OpClass::logic, decode_bitwise<std::bit_and<>>};
  table["or"] = {OpClass::logic, decode_bitwise<std::bit_or<>>};
  table["xor"] = {OpClass::logic, decode_bitwise<std::bit_xor<>>};
  table["not"] = {OpClass::logic, decode_not};
  table["cnot"] = {OpClass::alu, decode_cnot};
  table["lop3"] = {OpClass::alu, decode_lop3};
  table["shl"] = {OpClass::shift_left, decode_shl};
  table["shr"] = {OpClass::alu, decode_shr};
  table["shf"] = {OpClass::alu, decode_shf};
}

}  // namespace b200sim::machine::scalar
