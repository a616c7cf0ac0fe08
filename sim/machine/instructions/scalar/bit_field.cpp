// Instructions that count, find, extract and rearrange bits.
#include <bit>

#include "sim/machine/instructions/lanewise.hpp"
#include "sim/machine/instructions/scalar/families.hpp"
#include "sim/machine/instructions/scalar/operands.hpp"

namespace b200sim::machine::scalar {
namespace {

constexpr uint32_t kNotFound = 0xFFFFFFFF;

// popc, clz, brev, bfind, fns

Wide count_ones(IntegerType type, Operands in) { return std::popcount(in.a & low_bits(type.bits)); }
Wide count_leading_zeros(IntegerType type, Operands in) {
  return type.bits - static_cast<int>(std::bit_width(in.a & low_bits(type.bits)));
}
Wide reverse_bits(IntegerType type, Operands in) {
  uint64_t reversed = 0;
  for (uint32_t bit = 0; bit < type.bits; ++bit) reversed = reversed << 1 | (in.a >> bit & 1);
  return reversed;
}

template <auto function, bool is_count>
void decode_whole_word(Decoder& decoder) {
  const Type type = take_type_of(decoder, {Type::b32, Type::b64});
  decode_general<function>(decoder, integer_type(type), is_count ? Type::u32 : type, {type});
}

template <bool as_shift_amount>
Wide find_leading_bit(IntegerType type, Operands in) {
  const Wide value = type.value(in.a);
  const uint32_t width = std::bit_width(static_cast<uint64_t>(value < 0 ? ~value : value));
  if (width == 0) return kNotFound;
  return as_shift_amount ? type.bits - width : width - 1;
}

void decode_bfind(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.set_mode(integer_type(type));
  decode_padded(decoder,
                decoder.take("shiftamt") ? general<IntegerType, find_leading_bit<true>>
                                         : general<IntegerType, find_leading_bit<false>>,
                Type::u32, {type});
}

uint32_t find_nth_set(uint32_t mask, uint32_t base, int32_t offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) ? base : kNotFound;
  int64_t remaining = std::abs(int64_t{offset});
  for (uint32_t position = base; position < 32; position += offset > 0 ? 1 : -1) {
    if ((mask >> position & 1) && --remaining == 0) return position;
  }
  return kNotFound;
}

void decode_fns(Decoder& decoder) {
  const Type type = take_type_of(decoder, {Type::b32});
  decode_as(decoder, lane_by_lane<find_nth_set>, type, {type, Type::u32, Type::s32});
}

// bfe, bfi

/// A position or a length. The ISA says that only its low byte counts; on the card that holds for 32-bit types alone.
uint32_t field_operand(IntegerType type, uint64_t raw) {
  return std::min<uint64_t>(type.bits == 64 ? raw : raw & 0xFF, type.bits);
}

Wide extract_field(IntegerType type, Operands in) {
  const uint32_t position = field_operand(type, in.b);
  const uint8_t length = field_operand(type, in.c);
  return length == 0 ? 0 : IntegerType{length, type.is_signed}.value(type.value(in.a) >> position);
}

uint32_t extract_unsigned_field(uint32_t a, uint32_t position, uint32_t length) {
  const uint32_t shifted = (position & 0xE0) == 0 ? a >> (position % 32) : 0;
  return (length & 0xE0) == 0 ? shifted & ~(~0U << (length % 32)) : shifted;
}

void decode_bfe(Decoder& decoder) {
  const Type type = decoder.take_type();
  const auto sources = {type, Type::u32, Type::u32};
  if (type == Type::u32) {
    decode_as(decoder, lanewise<extract_unsigned_field>, type, sources);
  } else {
    decode_general<extract_field>(decoder, integer_type(type), type, sources);
  }
}

Wide insert_field(IntegerType type, Operands in) {
  const uint32_t position = field_operand(type, in.c);
  if (position >= type.bits) return in.b;
  const uint64_t field = low_bits(field_operand(type, in.d)) << position;
  return (in.b & ~field) | (in.a << position & field);
}

void decode_bfi(Decoder& decoder) {
  const Type type = take_type_of(decoder, {Type::b32, Type::b64});
  decode_general<insert_field>(decoder, integer_type(type), type, {type, type, Type::u32, Type::u32});
}

// bmsk, szext

struct WidthForm {
  bool wrap;
  bool is_signed;

  uint8_t limit(uint64_t width) const { return wrap ? width % 32 : std::min<uint64_t>(width, 32); }
};

Wide make_mask(WidthForm form, Operands in) { return low_bits(form.limit(in.b)) << form.limit(in.a); }
Wide extend_field(WidthForm form, Operands in) {
  const uint8_t width = form.limit(in.b);
  return width == 0 ? 0 : IntegerType{width, form.is_signed}.value(in.a);
}

template <auto function>
void decode_with_width(Decoder& decoder) {
  const auto limit = decoder.take_one_of({"clamp", "wrap"});
  if (!limit) Decoder::malformed("this instruction needs .clamp or .wrap");
  const Type type = take_type_of(decoder, {Type::b32, Type::u32, Type::s32});
  decode_general<function>(decoder, WidthForm{*limit == 1, type == Type::s32}, type, {type, Type::u32});
}

// prmt

/// Each nibble of `selectors` picks one of the eight bytes; its top bit spreads that byte's sign.
uint32_t permute_bytes(uint32_t a, uint32_t b, uint32_t selectors) {
  const auto pick = [&](uint32_t index) {
    const uint32_t selector = selectors >> (4 * index);
    const uint32_t byte = (selector & 4 ? b : a) >> (8 * (selector & 3)) & 0xFF;
    return (selector & 8 ? (byte >> 7) * 0xFF : byte) << (8 * index);
  };
  return pick(0) | pick(1) | pick(2) | pick(3);
}

/// The selectors that each named mode stands for, by the low two bits of c.
constexpr uint16_t kNamedSelectors[][4] = {
    {0x3210, 0x4321, 0x5432, 0x6543},  // f4e
    {0x5670, 0x6701, 0x7012, 0x0123},  // b4e
    {0x0000, 0x1111, 0x2222, 0x3333},  // rc8
    {0x3210, 0x3211, 0x3222, 0x3333},  // ecl
    {0x0000, 0x1110, 0x2210, 0x3210},  // ecr
    {0x1010, 0x3232, 0x1010, 0x3232},  // rc16
};

Wide permute_by_name(uint32_t mode, Operands in) { return permute_bytes(in.a, in.b, kNamedSelectors[mode][in.c % 4]); }

void decode_prmt(Decoder& decoder) {
  const Type type = take_type_of(decoder, {Type::b32});
  const auto mode = decoder.take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  if (mode) {
    decode_general<permute_by_name>(decoder, *mode, type, {type, type, type});
  } else {
    decode_as(decoder, lanewise<permute_bytes>, type, {type, type, type});
  }
}

}  // namespace

void add_bit_field_instructions(InstructionTable& table) {
  table["popc"] = {OpClass::bit_count, decode_whole_word<count_ones, true>};
  table["clz"] = {OpClass::bit_count, decode_whole_word<count_leading_zeros, true>};
  table["brev"] = {OpClass::bit_count, decode_whole_word<reverse_bits, false>};
  table["bfind"] = {OpClass::bit_count, decode_bfind};
  table["fns"] = {OpClass::alu, decode_fns};
  table["bfe"] = {OpClass::alu, decode_bfe};
  table["bfi"] = {OpClass::alu, decode_bfi};
  table["bmsk"] = {OpClass::alu, decode_with_width<make_mask>};
  table["szext"] = {OpClass::alu, decode_with_width<extend_field>};
  table["prmt"] = {OpClass::alu, decode_prmt};
}

}  // namespace b200sim::machine::scalar
