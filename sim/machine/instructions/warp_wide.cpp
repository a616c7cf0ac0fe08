// Instructions by which the lanes of a warp exchange values. Each one's last source is its member mask.
#include <algorithm>

#include "sim/machine/decode/instruction_table.hpp"
#include "sim/machine/instructions/modifiers.hpp"

namespace b200sim::machine {
namespace {

using ptx::Type;

/// Calls `visit(members)` for each set of lanes that named the same member mask.
template <typename Visit>
void for_each_team(const Warp& warp, const Op& op, LaneMask lanes, Visit visit) {
  const SlotValues masks = warp[op.src[op.src_count - 1]];
  while (lanes != 0) {
    const LaneMask team = lanes_equal(masks, masks[first_lane(lanes)]) & lanes;
    visit(team);
    lanes &= ~team;
  }
}

void write_all(Warp& warp, Slot slot, uint32_t value, LaneMask lanes) {
  SlotValues values;
  values.fill(value);
  warp.write(slot, values.data(), lanes);
}

void run_with_members(Decoder& decoder, size_t mask_operand, Handler handler) {
  require_count(decoder.read(mask_operand, Type::b32), 1);
  decoder.run(handler, Flow::members);
}

enum class Shuffle : uint8_t { up, down, bfly, idx };

template <Shuffle shuffle>
void shuffle_lanes(Warp& warp, const Op& op, LaneMask lanes) {
  SlotValues values;
  SlotValues in_range;
  for (int lane = 0; lane < int{kWarpSize}; ++lane) {
    const int b = warp[op.src[1]][lane] & 31;
    const int clamp = warp[op.src[2]][lane] & 31;
    const int segment = warp[op.src[2]][lane] >> 8 & 31;
    const int bound = (lane & segment) | (clamp & ~segment);
    int from = (lane & segment) | (b & ~segment);
    if (shuffle == Shuffle::up) from = lane - b;
    if (shuffle == Shuffle::down) from = lane + b;
    if (shuffle == Shuffle::bfly) from = lane ^ b;
    in_range[lane] = shuffle == Shuffle::up ? from >= bound : from <= bound;
    values[lane] = warp[op.src[0]][in_range[lane] ? from : lane];
  }
  warp.write(op.dst[0], values.data(), lanes);
  warp.write(op.dst[1], in_range.data(), lanes);
}

void decode_shfl(Decoder& decoder) {
  constexpr std::array kHandlers{shuffle_lanes<Shuffle::up>, shuffle_lanes<Shuffle::down>, shuffle_lanes<Shuffle::bfly>,
                                 shuffle_lanes<Shuffle::idx>};
  const auto shuffle = decoder.take_one_of({"up", "down", "bfly", "idx"});
  if (!shuffle) return;
  decoder.take_type();
  decoder.write_with_predicate(0, Type::b32);
  for (size_t index = 1; index <= 3; ++index) require_count(decoder.read(index, Type::b32), 1);
  run_with_members(decoder, 4, kHandlers[*shuffle]);
}

enum class Vote : uint8_t { all, any, uni, ballot };

void vote(Warp& warp, const Op& op, LaneMask lanes) {
  const LaneMask true_lanes = warp.lanes_where(op.src[0]);
  for_each_team(warp, op, lanes, [&](LaneMask team) {
    const LaneMask true_votes = true_lanes & team;
    const std::array<uint32_t, 4> results{true_votes == team, true_votes != 0, true_votes == team || true_votes == 0,
                                          true_votes};
    write_all(warp, op.dst[0], results[static_cast<size_t>(op.mode<Vote>())], team);
  });
}

void decode_vote(Decoder& decoder) {
  const auto kind = decoder.take_one_of({"all", "any", "uni", "ballot"});
  if (!kind) return;
  decoder.take_type();
  require_count(decoder.write(0, Type::b32), 1);
  require_count(decoder.read(1, Type::pred), 1);
  decoder.set_mode(static_cast<Vote>(*kind));
  run_with_members(decoder, 2, vote);
}

/// The mode says whether it is `match.all`.
void match(Warp& warp, const Op& op, LaneMask lanes) {
  const SlotValues low = warp[op.src[0]];
  const SlotValues high = warp[op.src[op.src_count - 2]];
  for_each_team(warp, op, lanes, [&](LaneMask team) {
    for (const uint32_t lane : each_lane(team)) {
      const LaneMask same = lanes_equal(low, low[lane]) & lanes_equal(high, high[lane]) & team;
      warp[op.dst[0]][lane] = op.mode<bool>() && same != team ? 0 : same;
      warp[op.dst[1]][lane] = same == team;
    }
  });
}

void decode_match(Decoder& decoder) {
  decoder.take("sync");
  decoder.set_mode(decoder.take_one_of({"any", "all"}) == 1);
  decoder.write_with_predicate(0, Type::b32);
  require_count(decoder.read(1, size_in_bytes(decoder.take_type()) == 8 ? Type::b64 : Type::b32), 1);
  run_with_members(decoder, 2, match);
}

enum class Fold : uint8_t { add, min, max, bit_and, bit_or, bit_xor };

struct Redux {
  Fold fold;
  Type type;
  bool absolute;
  bool keeps_nan;
};

constexpr uint32_t kCanonicalNan = 0x7FFFFFFF;

bool is_nan_word(uint32_t bits) { return (bits & 0x7FFFFFFF) > 0x7F800000; }

/// A key whose order is that of the values, with -0 below +0.
int64_t order_key(uint32_t bits, Type type) {
  if (type == Type::f32) return bits >> 31 != 0 ? -1 - int64_t{bits & 0x7FFFFFFF} : bits;
  return type == Type::s32 ? static_cast<int32_t>(bits) : int64_t{bits};
}

uint32_t fold_pair(const Redux& redux, uint32_t a, uint32_t b) {
  if (redux.type == Type::f32 && (is_nan_word(a) || is_nan_word(b))) {
    if (redux.keeps_nan) return kCanonicalNan;
    return is_nan_word(a) ? b : a;
  }
  switch (redux.fold) {
    case Fold::add: return a + b;
    case Fold::min: return order_key(a, redux.type) < order_key(b, redux.type) ? a : b;
    case Fold::max: return order_key(a, redux.type) > order_key(b, redux.type) ? a : b;
    case Fold::bit_and: return a & b;
    case Fold::bit_or: return a | b;
    default: return a ^ b;
  }
}

void reduce_lanes(Warp& warp, const Op& op, LaneMask lanes) {
  const auto redux = op.mode<Redux>();
  for_each_team(warp, op, lanes, [&](LaneMask team) {
    const auto value = [&](uint32_t lane) { return warp[op.src[0]][lane] & (redux.absolute ? 0x7FFFFFFF : ~0U); };
    uint32_t result = value(first_lane(team));
    for (const uint32_t lane : each_lane(team & (team - 1))) result = fold_pair(redux, result, value(lane));
    write_all(warp, op.dst[0], redux.type == Type::f32 && is_nan_word(result) ? kCanonicalNan : result, team);
  });
}

void decode_redux(Decoder& decoder) {
  const auto fold = decoder.take_one_of({"add", "min", "max", "and", "or", "xor"});
  if (!fold) return;
  decoder.set_mode(Redux{static_cast<Fold>(*fold), decoder.take_type(), decoder.take("abs"), decoder.take("NaN")});
  require_count(decoder.write(0, Type::b32), 1);
  require_count(decoder.read(1, Type::b32), 1);
  run_with_members(decoder, 2, reduce_lanes);
}

/// Always the same lane for the same mask, as the ISA promises.
void elect(Warp& warp, const Op& op, LaneMask lanes) {
  for_each_team(warp, op, lanes, [&](LaneMask team) {
    write_all(warp, op.dst[0], first_lane(team), team);
    write_all(warp, op.dst[1], 0, team);
    warp[op.dst[1]][first_lane(team)] = 1;
  });
}

void decode_elect(Decoder& decoder) {
  decoder.write_with_predicate(0, Type::b32);
  run_with_members(decoder, 1, elect);
}

void sync_lanes(Warp& warp, const Op& op, LaneMask lanes) {
  for_each_team(warp, op, lanes,
                [&](LaneMask team) { cluster_of(warp).notify(&Observer::on_warp_sync, warp.site(op, team)); });
}

void decode_activemask(Decoder& decoder) {
  decoder.take_type();
  decoder.write(0, Type::b32);
  decoder.run([](Warp& warp, const Op& op, LaneMask lanes) { write_all(warp, op.dst[0], lanes, lanes); });
}

}  // namespace

void add_warp_instructions(InstructionTable& table) {
  table["shfl.sync"] = {OpClass::shuffle, decode_shfl};
  table["vote.sync"] = {OpClass::vote, decode_vote};
  table["match"] = {OpClass::shuffle, decode_match};
  table["redux.sync"] = {OpClass::shuffle, decode_redux};
  table["elect.sync"] = {OpClass::vote, decode_elect};
  table["bar.warp.sync"] = {OpClass::warp_sync, [](Decoder& decoder) { run_with_members(decoder, 0, sync_lanes); }};
  table["activemask"] = {OpClass::vote, decode_activemask};
}

}  // namespace b200sim::machine
