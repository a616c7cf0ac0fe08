// atom and red. Lanes take their turns from the lowest up.
#include "sim/machine/decode/instruction_table.hpp"
#include "sim/machine/instructions/modifiers.hpp"
#include "sim/machine/reduction.hpp"

namespace b200sim::machine {
namespace {

struct AtomicMode {
  AccessMode access;
  ptx::Type type;
  Reduction reduction;  ///< none for an exchange
  bool compares;
  uint8_t length;
};

using AtomicValue = std::array<uint8_t, 32>;

/// Sources: the address, the value to compare with if there is one, and the operand.
void update_atomically(Warp& warp, const Op& op, LaneMask lanes) {
  const auto mode = op.mode<AtomicMode>();
  const uint32_t element = size_in_bytes(mode.type);
  const uint32_t bytes = element * mode.length;
  const uint32_t piece = std::min(element, 4U);
  const uint32_t slots = bytes / piece;
  const PerLane<uint64_t> addresses = lane_addresses(warp, op.src, mode.access.displacement);
  const auto targets =
      access_memory(warp, warp.site(op, lanes), mode.access, op.src, bytes, MemoryAccess::Kind::atomic);
  for (const uint32_t lane : each_lane(lanes)) {
    const auto operand = [&](uint32_t first_slot) {
      AtomicValue value{};
      for (uint32_t slot = 0; slot < slots; ++slot)
        std::memcpy(&value[slot * piece], &warp[op.src[first_slot + slot]][lane], piece);
      return value;
    };
    AtomicValue old{};
    std::memcpy(old.data(), targets[lane], bytes);
    const AtomicValue value = operand(op.src_count - slots);
    // Sums of f32 flush subnormals in global memory only.
    const bool flushes = mode.access.space != ptx::Space::shared && !in_window(addresses[lane], kSharedWindow);
    if (mode.reduction != Reduction::none) {
      for (uint32_t at = 0; at < bytes; at += element)
        reduce_into(targets[lane] + at, &value[at], mode.reduction, mode.type, flushes);
    } else if (!mode.compares || operand(2) == old) {
      std::memcpy(targets[lane], value.data(), bytes);
    }
    for (uint32_t slot = 0; slot < op.dst_count; ++slot)
      std::memcpy(&warp[op.dst[slot]][lane], &old[slot * piece], piece);
  }
}

/// The commonest atomic, without the general case's copying.
void add_words_atomically(Warp& warp, const Op& op, LaneMask lanes) {
  const HostBytes targets =
      access_memory(warp, warp.site(op, lanes), op.mode<AtomicMode>().access, op.src, 4, MemoryAccess::Kind::atomic);
  const SlotValues& addends = warp[op.src[2]];
  SlotValues old{};
  for (const uint32_t lane : each_lane(lanes)) {
    std::memcpy(&old[lane], targets[lane], 4);
    const uint32_t sum = old[lane] + addends[lane];
    std::memcpy(targets[lane], &sum, 4);
  }
  if (op.dst_count != 0) warp.write(op.dst[0], old.data(), lanes);
}

template <bool returns>
void decode_atomic(Decoder& decoder) {
  AtomicMode mode{.type = decoder.take_type(),
                  .reduction = take_reduction(decoder),
                  .compares = decoder.take("cas"),
                  .length = static_cast<uint8_t>(take_vector_length(decoder))};
  if (mode.reduction == Reduction::none && !mode.compares && !decoder.take("exch")) return;
  if (size_in_bytes(mode.type) * mode.length > 16) Decoder::malformed("it is wider than 16 bytes");
  decoder.take("noftz");
  size_t next = 0;
  if (returns) require_count(decoder.write(next++, mode.type), mode.length);
  mode.access = decode_address(decoder, next++, Order::relaxed);
  if (mode.compares) require_count(decoder.read(next++, mode.type), mode.length);
  require_count(decoder.read(next, mode.type), mode.length);
  take_cache_hints(decoder);
  if (mode.reduction == Reduction::none && !mode.compares) decoder.info().op_class = OpClass::exchange;
  if (mode.reduction == Reduction::bit_and) decoder.info().operation = OpInfo::Operator::bit_and;
  if (mode.reduction == Reduction::bit_or) decoder.info().operation = OpInfo::Operator::bit_or;
  decoder.set_mode(mode);
  const bool is_word = (mode.type == ptx::Type::u32 || mode.type == ptx::Type::s32) && mode.length == 1;
  decoder.run(is_word && mode.reduction == Reduction::add && !mode.compares ? add_words_atomically : update_atomically);
}

}  // namespace

void add_atomic_instructions(InstructionTable& table) {
  table["atom"] = {OpClass::atomic, decode_atomic<true>};
  table["red"] = {OpClass::reduction, decode_atomic<false>};
}

}  // namespace b200sim::machine
