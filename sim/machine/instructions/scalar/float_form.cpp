#include "sim/machine/instructions/scalar/float_form.hpp"

namespace b200sim::machine::scalar {

FloatFormat float_format(Type type) {
  switch (type) {
    case Type::f64: return kF64;
    case Type::f32:
    case Type::f32x2: return kF32;
    case Type::tf32: return kTf32;
    case Type::f16:
    case Type::f16x2: return kF16;
    case Type::bf16:
    case Type::bf16x2: return kBf16;
    case Type::e4m3x2: return kE4m3;
    case Type::e5m2x2: return kE5m2;
    default: Decoder::malformed("this instruction needs a floating-point type");
  }
}

std::optional<Rounding> take_rounding(Decoder& decoder) {
  const auto choice = decoder.take_one_of({"rn", "rm", "rp", "rz"});
  return choice ? std::optional(static_cast<Rounding>(*choice)) : std::nullopt;
}

uint64_t FloatForm::result(double value) const {
  if (saturate) value = value > 0 ? std::min(value, 1.0) : 0;
  if (relu && value <= 0) value = 0;
  // A result is flushed if it is below the normal range once rounded to full precision, which doubling it restores.
  const uint64_t encoded = format.encode(value, rounding);
  const bool is_tiny = ftz && format.magnitude(format.encode(2 * value, rounding)) < 2 * format.min_normal();
  return is_tiny ? encoded & format.sign_bit() : encoded;
}

FloatForm take_float_form(Decoder& decoder) {
  const Type type =
      take_type_of(decoder, {Type::f16, Type::bf16, Type::f32, Type::f64, Type::f16x2, Type::bf16x2, Type::f32x2});
  return {.type = type, .format = float_format(type), .ftz = decoder.take("ftz")};
}

}  // namespace b200sim::machine::scalar
