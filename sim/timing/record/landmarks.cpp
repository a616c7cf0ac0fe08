#include "sim/timing/record/landmarks.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <tuple>
#include <utility>

#include "sim/machine/instructions/wmma.hpp"

namespace b200sim::timing {
namespace {

// The costs of a path. Leaving a landmark out costs its weight. Making one up costs less, since ptxas computes ahead
// of branches.
constexpr int kCostOfBlock = 1;
constexpr int kMadeUpDivisor = 4;
constexpr int kCostOfJump = 256;      ///< to a block that no branch leads to: the way back when the search is lost
constexpr int kCostOfDivergence = 4;  ///< the same, where the warp turned to other lanes
constexpr int kBeam = 256;
/// The search settles on its best path so far when it has tried this many legs.
constexpr size_t kMostNodes = 1 << 20;
constexpr size_t kMostJumpTargets = 8;

bool is_integer_work(Family family) { return family < Family::floating; }

int weight_of(Family family) {
  if (has_events(family)) return 128;
  return is_integer_work(family) ? 16 : 32;
}

}  // namespace

Landmarks::Landmarks(const machine::Kernel& kernel, const Program& program) : kernel_(kernel), program_(program) {
  std::ranges::transform(kernel.ops, std::back_inserter(op_families_), family_of);
  assign_keys();
  form_pieces();
}

void Landmarks::assign_keys() {
  // ptxas gives some instructions the line of whatever comes before them. Those can be told only by their family.
  std::array<bool, kFamilies> lacks_lines{};
  for (const Instruction& instruction : program_.instructions) {
    const Family family = instruction.family;
    lacks_lines[static_cast<size_t>(family)] |=
        family == Family::wgmma || (has_events(family) && !is_access(family) && op_families_[instruction.op] != family);
  }
  using Name = std::pair<Family, uint32_t>;
  const auto name_of = [&](Family family, uint32_t op) {
    const ptx::Instruction* source = kernel_.ops[op].instruction;
    return Name{family, lacks_lines[static_cast<size_t>(family)] || !source ? 0 : source->line};
  };

  std::map<Name, uint32_t> keys;
  for (uint32_t op = 0; op < kernel_.ops.size(); ++op) {
    const Family family = op_families_[op];
    if (family == Family::none || kernel_.ops[op].is_auxiliary || machine::moves_wmma_fragment(kernel_.ops[op].info))
      continue;
    keys.emplace(name_of(family, op), kNone);
  }
  for (const Instruction& instruction : program_.instructions) {
    const auto found = keys.find(name_of(instruction.family, instruction.op));
    if (found != keys.end() && found->second == kNone) {
      found->second = key_families_.size();
      key_families_.push_back(instruction.family);
    }
    instruction_keys_.push_back(found == keys.end() ? kNone : found->second);
  }
  for (uint32_t op = 0; op < kernel_.ops.size(); ++op) {
    const auto found = keys.find(name_of(op_families_[op], op));
    op_keys_.push_back(found == keys.end() || kernel_.ops[op].is_auxiliary ? kNone : found->second);
  }
}

/// Where ptxas unrolls a loop, it copies the work but steps the counters only once. Those cannot tell how far it got.
std::vector<bool> Landmarks::find_thinned_keys() const {
  std::vector<uint32_t> ops(key_families_.size());
  for (const uint32_t key : op_keys_) {
    if (key != kNone) ++ops[key];
  }
  // The most instructions that one block of machine code has for each.
  std::vector<uint32_t> copies(ops.size());
  for (const Block& block : program_.blocks) {
    std::map<uint32_t, uint32_t> here;
    for (const uint32_t key : std::span(instruction_keys_).subspan(block.begin, block.end - block.begin)) {
      if (key != kNone) copies[key] = std::max(copies[key], ++here[key]);
    }
  }
  std::vector<bool> is_thinned(ops.size());
  for (const machine::BasicBlock& block : kernel_.blocks) {
    std::vector<uint32_t> integer_keys;
    uint32_t unrolling = kNone;
    for (const uint32_t key : std::span(op_keys_).subspan(block.begin, block.end - block.begin)) {
      if (key == kNone) continue;
      if (is_integer_work(key_families_[key])) {
        integer_keys.push_back(key);
      } else {
        unrolling = std::min(unrolling, copies[key] / ops[key]);
      }
    }
    const auto copies_of = [&](uint32_t key) { return copies[key] / ops[key]; };
    std::ranges::sort(integer_keys, {}, copies_of);
    if (unrolling == kNone && !integer_keys.empty()) unrolling = copies_of(integer_keys[integer_keys.size() / 2]);
    for (const uint32_t key : integer_keys) is_thinned[key] = unrolling > 1 && copies_of(key) < unrolling;
  }
  return is_thinned;
}

void Landmarks::form_pieces() {
  struct Places {
    std::vector<uint32_t> offered;                  ///< PTX blocks, once for each op
    std::vector<std::pair<uint32_t, bool>> needed;  ///< likewise, with whether the instruction is certain
    bool operator<(const Places& other) const {
      return std::tie(offered, needed) < std::tie(other.offered, other.needed);
    }
  };
  std::vector<Places> places(key_families_.size());
  for (uint32_t block = 0; block < kernel_.blocks.size(); ++block) {
    for (uint32_t op = kernel_.blocks[block].begin; op < kernel_.blocks[block].end; ++op) {
      if (op_keys_[op] != kNone) places[op_keys_[op]].offered.push_back(block);
    }
  }
  for (uint32_t block = 0; block < program_.blocks.size(); ++block) {
    for (uint32_t index = program_.blocks[block].begin; index < program_.blocks[block].end; ++index) {
      const uint32_t key = instruction_keys_[index];
      if (key != kNone) places[key].needed.emplace_back(block, !program_.instructions[index].is_predicated);
    }
  }
  std::map<Places, std::vector<uint32_t>> alike;
  const std::vector<bool> is_thinned = find_thinned_keys();
  for (uint32_t key = 0; key < places.size(); ++key) {
    if (!is_thinned[key]) alike[places[key]].push_back(key);
  }

  // The middle landmark of each piece stands for it.
  std::vector<uint32_t> piece_of_key(places.size(), kNone);
  needs_.resize(program_.blocks.size());
  for (const auto& [where, keys] : alike) {
    const uint32_t number = piece_of_key[keys[keys.size() / 2]] = pieces_.size();
    Piece& piece = pieces_.emplace_back();
    for (const uint32_t key : keys) piece.weight += weight_of(key_families_[key]);
    for (const auto& [block, is_certain] : where.needed) {
      if (piece.blocks.empty() || piece.blocks.back() != block) {
        piece.blocks.push_back(block);
        needs_[block].push_back({number, 0, 0});
      }
      ++needs_[block].back().count;
      needs_[block].back().certain += is_certain;
    }
  }
  for (const machine::BasicBlock& block : kernel_.blocks) {
    std::vector<uint32_t>& offered = offers_.emplace_back();
    for (uint32_t op = block.begin; op < block.end; ++op) {
      if (op_keys_[op] != kNone && piece_of_key[op_keys_[op]] != kNone) offered.push_back(piece_of_key[op_keys_[op]]);
    }
  }
}

class PathSearch {
 public:
  PathSearch(const Landmarks& landmarks, std::span<const uint32_t> visited)
      : landmarks_(landmarks), blocks_(landmarks.program_.blocks), slots_(landmarks.pieces_.size(), kNone) {
    bool has_turned = false;
    for (uint32_t place = 0; place < visited.size(); ++place) {
      if (place > 0) {
        const std::vector<uint32_t>& next = landmarks.kernel_.blocks[visited[place - 1]].successors;
        has_turned |= std::ranges::find(next, visited[place]) == next.end();
      }
      for (const uint32_t piece : landmarks.offers_[visited[place]]) {
        marks_.push_back({piece, place, std::exchange(has_turned, false)});
      }
    }
  }

  std::vector<Leg> run() {
    if (blocks_.empty()) return {};
    waiting_[0].push_back({0, 0, kNone});
    while (true) {
      auto states = waiting_.extract(waiting_.begin());
      const uint32_t at = states.key();
      const State best = std::ranges::min(states.mapped(), {}, &State::cost);
      if (nodes_.size() > kMostNodes && best.cost <= best_ahead()) {
        settle(best.last);
        waiting_ = {{at, {{best.block, 0, kNone}}}};
        continue;
      }
      const std::optional<State> end = expand(at, std::move(states.mapped()), std::min(best.cost, best_ahead()));
      if (at < marks_.size()) continue;
      settle(end.value_or(best).last);
      return std::move(path_);
    }
  }

 private:
  struct Mark {
    uint32_t piece;
    uint32_t place;
    bool follows_divergence;
  };
  struct State {
    uint32_t block;  ///< that comes next; kNone after an exit
    int64_t cost;
    uint32_t last;  ///< in nodes_
  };
  struct Node {
    Leg leg;
    uint32_t before;
  };

  int64_t best_ahead() const {
    int64_t best = INT64_MAX / 2;
    for (const std::vector<State>& states : std::views::values(waiting_)) {
      for (const State& state : states) best = std::min(best, state.cost);
    }
    return best;
  }

  int weight_at(uint32_t at) const { return landmarks_.pieces_[marks_[at].piece].weight; }

  /// Tries every way on from the states that have dealt with the marks before `at`. Returns the best that has exited.
  std::optional<State> expand(uint32_t at, std::vector<State> states, int64_t best_cost) {
    std::optional<State> exited;
    std::vector<uint32_t> done;
    while (!states.empty()) {
      std::iter_swap(std::ranges::min_element(states, {}, &State::cost), states.end() - 1);
      const State state = states.back();
      states.pop_back();
      if (state.cost > best_cost + kBeam) break;
      if (std::ranges::find(done, state.block) != done.end()) continue;
      if (at < marks_.size()) {
        waiting_[at + 1].push_back({state.block, state.cost + weight_at(at), state.last});
        if (done.empty()) jump(at, state, states);
      }
      done.push_back(state.block);
      if (state.block == kNone) {
        exited = state;
      } else {
        run_block(at, state, states);
      }
    }
    return exited;
  }

  void jump(uint32_t at, const State& from, std::vector<State>& here) {
    const int cost = marks_[at].follows_divergence ? kCostOfDivergence : kCostOfJump;
    for (const uint32_t block : landmarks_.pieces_[marks_[at].piece].blocks | std::views::take(kMostJumpTargets)) {
      run_block(at, {block, from.cost + cost, from.last}, here);
    }
  }

  /// The block takes marks up to the first that is not its own, and perhaps on past that if it gains by it.
  void run_block(uint32_t at, const State& state, std::vector<State>& here) {
    left_ = landmarks_.needs_[state.block];
    int64_t wanted = 0;
    int64_t made_up = 0;
    for (uint32_t slot = 0; slot < left_.size(); ++slot) {
      const int weight = landmarks_.pieces_[left_[slot].piece].weight;
      slots_[left_[slot].piece] = slot;
      wanted += left_[slot].count * weight;
      made_up += left_[slot].certain * weight;
    }
    struct Stop {
      uint32_t end;
      int64_t cost;
    };
    Stop plain{at, made_up / kMadeUpDivisor};
    Stop furthest = plain;
    int64_t left_out = 0;
    int64_t lead = 0;  // of what it has taken over what it has left out, since `furthest`
    for (uint32_t next = at; next < marks_.size() && lead + wanted > 0 && lead > -4 * kBeam; ++next) {
      const uint32_t slot = slots_[marks_[next].piece];
      const int weight = weight_at(next);
      if (slot != kNone && left_[slot].count == 0 && weight >= wanted) break;
      if (slot == kNone || left_[slot].count == 0) {
        left_out += weight;
        lead -= weight;
        continue;
      }
      --left_[slot].count;
      wanted -= weight;
      if (left_[slot].certain > 0) {
        --left_[slot].certain;
        made_up -= weight;
      }
      lead += weight;
      if (lead <= 0) continue;
      lead = 0;
      furthest = {next + 1, left_out + made_up / kMadeUpDivisor};
      if (left_out == 0) plain = furthest;
    }
    for (const Landmarks::Need& need : left_) slots_[need.piece] = kNone;
    go_on(state, plain.end, plain.cost, plain.end == at ? here : waiting_[plain.end]);
    if (furthest.end != plain.end) go_on(state, furthest.end, furthest.cost, waiting_[furthest.end]);
  }

  void go_on(const State& state, uint32_t end, int64_t cost, std::vector<State>& states) {
    nodes_.push_back({{state.block, end == 0 ? 0 : marks_[end - 1].place}, state.last});
    const auto add = [&](uint32_t block) {
      states.push_back({block, state.cost + cost + kCostOfBlock, static_cast<uint32_t>(nodes_.size() - 1)});
    };
    const Block& block = blocks_[state.block];
    std::ranges::for_each(block.successors, add);
    if (block.may_exit || block.successors.empty()) add(kNone);
  }

  void settle(uint32_t last) {
    const size_t settled = path_.size();
    for (uint32_t node = last; node != kNone; node = nodes_[node].before) path_.push_back(nodes_[node].leg);
    std::reverse(path_.begin() + settled, path_.end());
    nodes_.clear();
  }

  const Landmarks& landmarks_;
  const std::vector<Block>& blocks_;
  std::vector<Mark> marks_;
  std::map<uint32_t, std::vector<State>> waiting_;  ///< by how many marks they have dealt with
  std::vector<Node> nodes_;
  std::vector<Leg> path_;
  // For run_block: what its block can still take, and where each piece is in that.
  std::vector<Landmarks::Need> left_;
  std::vector<uint32_t> slots_;
};

std::vector<Leg> Landmarks::find_path(std::span<const uint32_t> visited) const {
  return PathSearch(*this, visited).run();
}

}  // namespace b200sim::timing
