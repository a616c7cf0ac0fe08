// cvt to and from the microscaling types: the 4- and 6-bit floats, and the scale factor ue8m0.
#include <cmath>

#include "sim/machine/instructions/scalar/families.hpp"
#include "sim/machine/instructions/scalar/float_form.hpp"

namespace b200sim::machine::scalar {
namespace {

/// A 6-bit element has a byte to itself; two 4-bit ones share one.
uint32_t room_of(FloatFormat format) { return format.bits() == 4 ? 4 : 8; }

struct NarrowConversion {
  FloatFormat format;
  bool relu;
};

/// These formats have no NaN, which becomes the largest positive number.
Wide narrow_pair(NarrowConversion to, Operands in) {
  const auto convert = [&](uint64_t raw) {
    const double largest = to.format.decode(to.format.max_finite());
    const double value = kF32.decode(raw);
    if (std::isnan(value)) return to.format.max_finite();
    return to.relu && value <= 0 ? 0 : to.format.encode(std::clamp(value, -largest, largest));
  };
  return convert(in.a) << room_of(to.format) | convert(in.b);
}

Wide widen_pair(NarrowConversion from, Operands in) {
  const auto convert = [&](uint64_t raw) {
    const double value = from.format.decode(raw);
    return from.relu && value <= 0 ? 0 : kF16.encode(value);
  };
  return convert(in.a >> room_of(from.format)) << 16 | convert(in.a);
}

constexpr int kScaleBias = 127;
constexpr uint64_t kScaleNan = 0xFF;

struct ScaleConversion {
  bool from_bf16;
  bool rounds_up;
  bool keeps_finite;
};

/// A ue8m0 is a power of two with no sign and no zero.
Wide to_scale_pair(ScaleConversion conversion, Operands in) {
  const auto convert = [&](uint64_t raw) -> uint64_t {
    const double size = std::abs((conversion.from_bf16 ? kBf16 : kF32).decode(raw));
    if (std::isnan(size)) return kScaleNan;
    const double clamped = std::clamp(size, 0x1p-127, 0x1p128);
    const int exponent = std::ilogb(clamped);
    const uint64_t bits = exponent + kScaleBias + (conversion.rounds_up && clamped > std::ldexp(1.0, exponent));
    return conversion.keeps_finite ? std::min(bits, kScaleNan - 1) : bits;
  };
  return conversion.from_bf16 ? convert(in.a >> 16) << 8 | convert(in.a) : convert(in.a) << 8 | convert(in.b);
}

Wide from_scale_pair(bool /*no mode*/, Operands in) {
  const auto convert = [](uint64_t bits) {
    return kBf16.encode(bits == kScaleNan ? NAN : std::ldexp(1.0, static_cast<int>(bits) - kScaleBias));
  };
  return convert(in.a >> 8 & 0xFF) << 16 | convert(in.a & 0xFF);
}

FloatFormat narrow_format(Type type) {
  if (type == Type::e2m1x2) return kE2m1;
  return type == Type::e2m3x2 ? kE2m3 : kE3m2;
}

void decode_to_scale(Decoder& decoder, Type from) {
  const auto rounding = decoder.take_one_of({"rz", "rp"});
  if (!rounding) Decoder::malformed("a conversion to ue8m0 needs .rz or .rp");
  const ScaleConversion conversion{from == Type::bf16x2, rounding == 1, decoder.take("satfinite")};
  if (from == Type::bf16x2) decode_general<to_scale_pair>(decoder, conversion, Type::ue8m0x2, {from});
  if (from == Type::f32) decode_general<to_scale_pair>(decoder, conversion, Type::ue8m0x2, {from, from});
}

}  // namespace

void decode_microscaling_conversion(Decoder& decoder, Type to, Type from) {
  if (!decoder.device().has_tcgen05()) Decoder::malformed("the 4- and 6-bit types and ue8m0 need a B200");
  if (to == Type::ue8m0x2) {
    decode_to_scale(decoder, from);
    return;
  }
  if (!decoder.take("rn")) return;
  if (from == Type::ue8m0x2) {
    if (to == Type::bf16x2) decode_general<from_scale_pair>(decoder, false, to, {from});
  } else if (from == Type::f32 && decoder.take("satfinite")) {
    decode_general<narrow_pair>(decoder, NarrowConversion{narrow_format(to), decoder.take("relu")}, to, {from, from});
  } else if (to == Type::f16x2) {
    decode_general<widen_pair>(decoder, NarrowConversion{narrow_format(from), decoder.take("relu")}, to, {from});
  }
}

}  // namespace b200sim::machine::scalar
