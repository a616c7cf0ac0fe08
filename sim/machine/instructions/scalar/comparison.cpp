// Comparison and selection.
#include "sim/machine/instructions/lanewise.hpp"
#include "sim/machine/instructions/scalar/families.hpp"
#include "sim/machine/instructions/scalar/float_form.hpp"

namespace b200sim::machine::scalar {
namespace {

/// Two values stand in exactly one of these relations. A comparison operator is the set of those that it accepts.
constexpr uint8_t kLess = 1;
constexpr uint8_t kEqual = 2;
constexpr uint8_t kGreater = 4;
constexpr uint8_t kUnordered = 8;

uint8_t take_accepted_relations(Decoder& decoder) {
  // In this order, an operator's position is one less than its set.
  if (const auto position = decoder.take_one_of(
          {"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"})) {
    return *position + 1;
  }
  constexpr uint8_t kUnsigned[] = {kLess, kLess | kEqual, kGreater, kGreater | kEqual};
  if (const auto position = decoder.take_one_of({"lo", "ls", "hi", "hs"})) return kUnsigned[*position];
  Decoder::malformed("a comparison needs an operator such as .eq");
}

template <typename T>
uint32_t compare(ModeOf<uint32_t> accepted, T a, T b) {
  // Arithmetic and not branches, so that it becomes SIMD.
  const uint32_t ordered = uint32_t{a < b} * kLess | uint32_t{a == b} * kEqual | uint32_t{a > b} * kGreater;
  const uint32_t relation = ordered | uint32_t{std::is_floating_point_v<T> && ordered == 0} * kUnordered;
  return (relation & accepted.value) != 0;
}

uint32_t compare_flushed(ModeOf<uint32_t> accepted, uint32_t a, uint32_t b) {
  const auto flushed = [](uint32_t raw) { return std::bit_cast<float>(raw & kF32.infinity() ? raw : 0); };
  return compare(accepted, flushed(a), flushed(b));
}

enum class Combine : uint8_t { conjunction, disjunction, difference, none };

struct Comparison {
  Type type;
  bool ftz;
  uint8_t accepted;
  Combine combine;
  IntegerType integer{};
  FloatFormat format{};
  uint32_t true_value = 1;  ///< of `set`, for one element

  /// On the first or second element of each operand.
  bool holds(Operands in, uint32_t element) const {
    if (!ptx::is_float(type)) return compare<Wide>({accepted}, integer.value(in.a), integer.value(in.b));
    const FloatForm form{.type = type, .format = format, .ftz = ftz};
    return compare({accepted}, form.input(in.a >> (16 * element)), form.input(in.b >> (16 * element)));
  }

  bool combined(bool result, Operands in) const {
    switch (combine) {
      case Combine::conjunction: return result && in.c != 0;
      case Combine::disjunction: return result || in.c != 0;
      case Combine::difference: return result != (in.c != 0);
      default: return result;
    }
  }
};

Comparison take_comparison(Decoder& decoder) {
  Comparison comparison{decoder.take_type(), decoder.take("ftz"), take_accepted_relations(decoder),
                        static_cast<Combine>(decoder.take_one_of({"and", "or", "xor"}).value_or(3))};
  if (ptx::is_float(comparison.type)) {
    comparison.format = float_format(comparison.type);
  } else {
    comparison.integer = integer_type(comparison.type);
  }
  return comparison;
}

void decode_compared(Decoder& decoder, const Comparison& comparison, Handler handler) {
  read_padded(decoder, 1, comparison.type);
  read_padded(decoder, 2, comparison.type);
  if (comparison.combine != Combine::none) read_padded(decoder, 3, Type::pred);
  decoder.set_mode(comparison);
  decoder.run(handler);
}

// setp: in `p|q`, q is for the opposite result, or for the upper halves of packed operands.

Wide set_predicates(Comparison comparison, Operands in) {
  const bool first = comparison.holds(in, 0);
  const bool second = is_packed_float(comparison.type) ? comparison.holds(in, 1) : !first;
  return Wide{comparison.combined(second, in)} << 32 | comparison.combined(first, in);
}

Handler simd_comparison(const Comparison& comparison) {
  switch (comparison.type) {
    case Type::s16: return lanewise<compare<int16_t>>;
    case Type::s32: return lanewise<compare<int32_t>>;
    case Type::s64: return lanewise<compare<int64_t>>;
    case Type::b16:
    case Type::u16: return lanewise<compare<uint16_t>>;
    case Type::b32:
    case Type::u32: return lanewise<compare<uint32_t>>;
    case Type::b64:
    case Type::u64: return lanewise<compare<uint64_t>>;
    case Type::f32: return comparison.ftz ? lanewise<compare_flushed> : lanewise<compare<float>>;
    default: return nullptr;
  }
}

void decode_setp(Decoder& decoder) {
  const Comparison comparison = take_comparison(decoder);
  const Handler simd = simd_comparison(comparison);
  if (simd != nullptr && comparison.combine == Combine::none && decoder.operand(0).kind != ptx::Operand::Kind::pair) {
    decoder.set_mode(uint32_t{comparison.accepted});
    decode_as(decoder, simd, Type::pred, {comparison.type, comparison.type});
    return;
  }
  decoder.write_with_predicate(0, Type::pred);
  decode_compared(decoder, comparison, general<Comparison, set_predicates>);
}

// set

Wide set_value(Comparison comparison, Operands in) {
  const auto value = [&](uint32_t element) {
    return comparison.combined(comparison.holds(in, element), in) ? comparison.true_value : 0;
  };
  return is_packed_float(comparison.type) ? value(1) << 16 | (value(0) & 0xFFFF) : value(0);
}

void decode_set(Decoder& decoder) {
  const Type result = decoder.take_type();
  Comparison comparison = take_comparison(decoder);
  comparison.true_value = ptx::is_float(result) ? float_format(result).one() : 0xFFFFFFFF;
  decoder.write(0, result);
  decode_compared(decoder, comparison, general<Comparison, set_value>);
}

// selp, slct

template <typename T>
T select_by_predicate(T a, T b, uint32_t predicate) {
  const T mask = 0 - T{predicate};
  return (a & mask) | (b & ~mask);
}

void decode_selp(Decoder& decoder) {
  const Type type = decoder.take_type();
  const bool is_wide = ptx::size_in_bytes(type) == 8;
  decode_as(decoder, is_wide ? lanewise<select_by_predicate<uint64_t>> : lanewise<select_by_predicate<uint32_t>>, type,
            {type, type, Type::pred});
}

Wide select_by_sign(Comparison at_least, Operands in) { return at_least.holds({in.c, 0}, 0) ? in.a : in.b; }

void decode_slct(Decoder& decoder) {
  const Type type = decoder.take_type();
  const Type tested = take_type_of(decoder, {Type::s32, Type::f32});
  const Comparison at_least{tested, decoder.take("ftz"), kGreater | kEqual, Combine::none, {32, true}, kF32};
  decode_general<select_by_sign>(decoder, at_least, type, {type, type, tested});
}

// testp

enum class Property : uint8_t { finite, infinite, number, not_a_number, normal, subnormal };

struct PropertyTest {
  FloatFormat format;
  Property property;
};

Wide has_property(PropertyTest test, Operands in) {
  const FloatFormat format = test.format;
  const uint64_t magnitude = format.magnitude(in.a);
  const bool is_subnormal = magnitude != 0 && magnitude < format.min_normal();
  switch (test.property) {
    case Property::finite: return magnitude < format.infinity();
    case Property::infinite: return magnitude == format.infinity();
    case Property::number: return !format.is_nan(in.a);
    case Property::not_a_number: return format.is_nan(in.a);
    case Property::normal: return magnitude < format.infinity() && !is_subnormal;  // zero counts as normal
    default: return is_subnormal;
  }
}

void decode_testp(Decoder& decoder) {
  const auto property = decoder.take_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  if (!property) Decoder::malformed("testp needs a property such as .finite");
  const Type type = take_type_of(decoder, {Type::f32, Type::f64});
  decode_general<has_property>(decoder, PropertyTest{float_format(type), static_cast<Property>(*property)}, Type::pred,
                               {type});
}

}  // namespace

void add_comparison_instructions(InstructionTable& table) {
  table["setp"] = {OpClass::alu, decode_setp};
  table["set"] = {OpClass::alu, decode_set};
  table["selp"] = {OpClass::select, decode_selp};
  table["slct"] = {OpClass::select, decode_slct};
  table["testp"] = {OpClass::alu, decode_testp};
}

}  // namespace b200sim::machine::scalar
