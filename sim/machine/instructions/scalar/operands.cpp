#include "sim/machine/instructions/scalar/operands.hpp"

namespace b200sim::machine::scalar {
namespace {

[[noreturn]] void refuse_type(Type type) {
  Decoder::unsupported("the type ." + std::string(ptx::to_string(type)) + " on this instruction");
}

}  // namespace

IntegerType integer_type(Type type) {
  if (type == Type::pred || type == Type::b128 || ptx::is_float(type)) refuse_type(type);
  const bool is_packed = type == Type::u16x2 || type == Type::s16x2;
  return {static_cast<uint8_t>(is_packed ? 16 : 8 * ptx::size_in_bytes(type)), ptx::is_signed(type)};
}

Type take_type_of(Decoder& decoder, std::initializer_list<Type> allowed) {
  const Type type = decoder.take_type();
  if (std::ranges::find(allowed, type) == allowed.end()) refuse_type(type);
  return type;
}

void decode_as(Decoder& decoder, Handler handler, Type result, std::initializer_list<Type> sources) {
  size_t index = 0;
  decoder.write(index, result);
  for (const Type type : sources) decoder.read(++index, type);
  decoder.run(handler);
}

void read_padded(Decoder& decoder, size_t index, Type type) {
  if (decoder.read(index, type) != 1) Decoder::malformed("this instruction takes no vector operand");
  if (ptx::size_in_bytes(type) <= 4) decoder.read_constant(0);
}

void decode_padded(Decoder& decoder, Handler handler, Type result, std::initializer_list<Type> sources) {
  size_t index = 0;
  decoder.write(index, result);
  for (const Type type : sources) read_padded(decoder, ++index, type);
  decoder.run(handler);
}

Operands gather_operands(const Warp& warp, const Op& op, uint32_t lane) {
  const auto operand = [&](uint32_t index) -> uint64_t {
    return 2 * index < op.src_count ? warp.source<uint64_t>(op.src + 2 * index)[lane] : 0;
  };
  return {operand(0), operand(1), operand(2), operand(3)};
}

}  // namespace b200sim::machine::scalar
