#include "visualize/course/attention.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

#include "visualize/course/ladder_tiles.hpp"
#include "visualize/system/system.hpp"

namespace b200sim::visualize {
namespace {

std::set<Extent> accumulators(const Activity& activity, bool of_qk) {
  std::set<Extent> found;
  for (const Product& product : activity.products) {
    if (is_qk(product) == of_qk) found.insert(product.columns);
  }
  return found;
}

std::optional<uint32_t> index_of(const std::set<Extent>& extents, uint32_t column) {
  const auto found = std::ranges::find_if(extents, [&](const Extent& extent) { return extent.contains(column); });
  if (found == extents.end()) return std::nullopt;
  return std::distance(extents.begin(), found);
}

uint32_t kv_tile_of(const Activity& activity, const Product& product) {
  return activity.fills.at(product.b.fill.value()).copies.front()->coordinates[1] / kTileSize;
}

const Product& find_product(const Activity& activity, bool qk, uint32_t kv_tile, uint32_t q) {
  const std::set<Extent> columns = accumulators(activity, qk);
  for (const Product& p : activity.products) {
    if (is_qk(p) == qk && kv_tile_of(activity, p) == kv_tile && index_of(columns, p.columns.begin) == q) return p;
  }
  throw Error(fmt::format("the trace of {} has no product with K/V tile {}", activity.launch.kernel, kv_tile));
}

void name_products(Activity& activity) {
  const std::array columns{accumulators(activity, false), accumulators(activity, true)};
  for (Product& product : activity.products) {
    const bool qk = is_qk(product);
    const std::string q = columns[qk].size() > 1 ? std::to_string(*index_of(columns[qk], product.columns.begin)) : "";
    const std::string tile = fmt::format("({})", kv_tile_of(activity, product));
    product.a.tag = {(qk ? "Q" : "P") + q, qk ? kQ : kP};
    product.b.tag = {qk ? "K" : "V", qk ? kK : kV, (qk ? "K" : "V") + tile};
    product.result = {(qk ? "S" : "O") + q, qk ? kS : kO};
    const std::string name = product.a.tag.name + product.b.tag.name;
    product.tag = {name, product.result.color, name + tile};
    activity.fills[*product.b.fill].tag = product.b.tag;
    if (qk) activity.fills[product.a.fill.value()].tag = product.a.tag;
  }
}

/// A warp set's phases show in its accesses: one pass over S for the maximum, and the rest to make P.
void find_phases(const Activity& activity, WarpSet& warp_set) {
  const std::set<Extent> scores = accumulators(activity, true);
  const Tag maximum{"max", kRowMax, "row max"};
  const Tag exponentials{"P", kP, "exp → P"};
  const auto accesses = activity.tmem_accesses(warp_set.warps.front(), activity.whole_run());
  // What comes first after a wait is taken to begin when the wait ends.
  const auto begin_phase = [&](trace::Cycles time, const Tag& tag) {
    trace::Cycles woke = 0;
    for (const trace::Wait& wait : activity.launch.waits) {
      if (wait.begin.warp == warp_set.warps.front() && wait.end <= time) woke = wait.end;
    }
    warp_set.phases.push_back(
        {1.0 * (warp_set.phases.empty() || warp_set.phases.back().time < woke ? woke : time), tag});
  };
  uint32_t loaded = 0;
  uint32_t stored = 0;
  trace::Cycles last_on_scores = 0;
  for (size_t i = 0; i < accesses.size(); ++i) {
    const trace::TmemAccess& access = *accesses[i];
    const auto in = [&](const std::set<Extent>& extents) { return index_of(extents, access.first_column).has_value(); };
    if (!in(scores)) {
      const bool rescales = access.is_store || (i + 1 < accesses.size() && accesses[i + 1]->is_store);
      begin_phase(access.issue.time,
                  rescales ? Tag{"O", kRescale, "rescale O"} : Tag{"out", kWriteOutput, "write output"});
      stored += access.is_store ? access.columns : 0;
      if (stored < kTileSize) continue;
      stored = 0;
      if (last_on_scores > 0) warp_set.phases.push_back({1.0 * access.end, exponentials});
      continue;
    }

    // The first load since a QK wrote these columns begins a new tile.
    const auto is_new_qk = [&](const Product& p) {
      return p.columns.contains(access.first_column) && p.time.high <= access.issue.time &&
             p.time.high > last_on_scores;
    };
    if (std::ranges::any_of(activity.products, is_new_qk)) {
      loaded = 0;
      begin_phase(access.issue.time, maximum);
    }
    last_on_scores = access.issue.time;
    loaded += access.is_store ? 0 : access.columns;
    const bool rescale_is_next = i + 1 < accesses.size() && !index_of(scores, accesses[i + 1]->first_column);
    if (!access.is_store && loaded == kTileSize && !rescale_is_next)
      warp_set.phases.push_back({1.0 * access.end, exponentials});
  }
  for (const Fill& fill : activity.fills) {
    const trace::Act& issue = fill.copies.front()->issue;
    if (issue.warp == warp_set.warps.front())
      warp_set.phases.push_back({1.0 * issue.time, {"issue", kGrey, "issue copies"}});
  }
  std::ranges::stable_sort(warp_set.phases, {}, &WarpSet::Phase::time);
}

void name_warp_sets(Activity& activity) {
  const std::set<Extent> scores = accumulators(activity, true);
  for (WarpSet& warp_set : activity.warp_sets) {
    const auto by_warp_set = [&](const auto& record) { return record.issue.warp == warp_set.warps.front(); };
    const bool loads =
        std::ranges::any_of(activity.fills, [&](const Fill& fill) { return by_warp_set(*fill.copies.front()); });
    const auto accesses = activity.tmem_accesses(warp_set.warps.front(), activity.whole_run());
    const auto q = accesses.empty() ? std::nullopt : index_of(scores, accesses.front()->first_column);
    if (q) {
      warp_set.tag = {loads ? "softmax + issue" : "softmax", kP,
                      scores.size() > 1 ? fmt::format("softmax {}", *q) : ""};
    } else if (loads) {
      warp_set.tag = {"load", kK};
    } else if (std::ranges::any_of(activity.launch.mmas, by_warp_set)) {
      warp_set.tag = {"MMA", kS};
    } else {
      const auto arrives = std::ranges::any_of(activity.launch.arrivals, [&](const trace::Arrival& arrival) {
        return by_warp_set(arrival) && activity.launch.barriers[arrival.barrier].kind == trace::Barrier::Kind::mbarrier;
      });
      warp_set.tag = arrives ? Tag{"correction", kO} : Tag{"idle"};
    }
    find_phases(activity, warp_set);
  }
}

/// In stage 1 threads write P over K, which no copy shows.
void add_shared_p(Activity& activity) {
  for (size_t i = 0; i < activity.products.size(); ++i) {
    Product& product = activity.products[i];
    if (is_qk(product) || !product.a.fill) continue;
    std::erase(activity.fills[*product.a.fill].readers, i);
    double begin = 0;
    for (const WarpSet::Phase& phase : activity.warp_sets.front().phases) {
      if (phase.time < product.time.low && phase.tag.color == kP) begin = phase.time;
    }
    product.a.fill = activity.fills.size();
    activity.fills.push_back({product.a.tag, product.a.place, {begin, product.time.low}, {}, {i}});
  }
}

double last_softmax_arrival(const Activity& activity, std::string_view barrier, Range window) {
  double last = window.low;
  for (const trace::Arrival& arrival : activity.launch.arrivals) {
    if (arrival.lands > window.high || barrier_name(activity.launch.barriers[arrival.barrier]) != barrier) continue;
    if (activity.warp_set_of(arrival.issue.warp) == activity.warp_set_of(0))
      last = std::max<double>(last, arrival.lands);
  }
  return last;
}

}  // namespace

void name_as_attention(Activity& activity) {
  name_products(activity);
  name_warp_sets(activity);
  add_shared_p(activity);
}

std::string stage_name(const Activity& activity) {
  std::istringstream words(activity.launch.kernel.substr(activity.launch.kernel.find('_') + 1));
  std::string name;
  for (std::string word; std::getline(words, word, '_');) {
    if (std::set<std::string>{"p", "q", "pv", "l2", "tmem"}.contains(word)) {
      for (char& letter : word) letter = static_cast<char>(std::toupper(letter));
    }
    name += (name.empty() ? "" : " ") + word;
  }
  return name;
}

bool is_qk(const Product& product) { return product.first().instruction.b_major == layout::Major::k; }

uint32_t q_tile_count(const Activity& activity) { return accumulators(activity, true).size(); }

const Product& qk_of(const Activity& activity, uint32_t kv_tile, uint32_t q) {
  return find_product(activity, true, kv_tile, q);
}

const Product& pv_of(const Activity& activity, uint32_t kv_tile, uint32_t q) {
  return find_product(activity, false, kv_tile, q);
}

Range iterations(const Activity& activity, uint32_t first_tile, uint32_t count) {
  const uint32_t last_q = q_tile_count(activity) - 1;
  return {pv_of(activity, first_tile - 1, last_q).time.high, pv_of(activity, first_tile + count - 1, last_q).time.high};
}

Range item_seam(const Activity& activity) {
  const size_t per_tile = 2 * q_tile_count(activity);
  const Product& last_qk = qk_of(activity, kTracedKvTiles - 1);
  // The second item's first PVs are each followed by a QK, so the second of them is its fifth product.
  return {last_qk.time.low, activity.products.at(per_tile * kTracedKvTiles + per_tile).time.high};
}

Turn steady_turn(const Activity& activity) {
  constexpr uint32_t kTurns = 2;
  constexpr int kLateSteps = 2;
  Turn turn;
  for (uint32_t tile = kSteadyTile; tile < kSteadyTile + kTurns; ++tile) {
    const Range whole{qk_of(activity, tile).time.high, qk_of(activity, tile + 1).time.high};
    double time = whole.low;
    const auto add = [&](double& part, double end) { part += (end - std::exchange(time, end)) / kTurns; };
    add(turn.maximum, last_softmax_arrival(activity, "factors_ready[0]", whole));
    add(turn.high_p, last_softmax_arrival(activity, "p_ready[0]", whole));
    add(turn.low_p, last_softmax_arrival(activity, "low_p_ready[0]", whole));
    add(turn.hand_off, pv_of(activity, tile).mmas.end()[-kLateSteps]->begin);
    add(turn.products, whole.high);
  }
  return turn;
}

double least_tensor_clocks(const Activity& activity) {
  trace::Cycles fastest = UINT64_MAX;
  for (const trace::Mma& mma : activity.launch.mmas) fastest = std::min(fastest, mma.end - mma.begin);
  return 1.0 * fastest * (qk_of(activity, 0).mmas.size() + pv_of(activity, 0).mmas.size());
}

std::vector<const trace::TmemAccess*> softmax_accesses(const Activity& activity, uint32_t kv_tile) {
  return activity.tmem_accesses(0, {qk_of(activity, kv_tile).time.high, pv_of(activity, kv_tile).time.high});
}

std::vector<const Fill*> tokens_of(const Activity& activity) {
  std::vector<const Fill*> tokens;
  for (const Fill& fill : activity.fills) {
    if (fill.tag.color != kQ) tokens.push_back(&fill);
  }
  return tokens;
}

std::map<uint32_t, uint32_t> slots_of(const Activity& activity) {
  std::map<uint32_t, uint32_t> slots;
  for (const Fill* token : tokens_of(activity)) slots.try_emplace(token->bytes.begin, slots.size());
  return slots;
}

uint32_t columns_loaded(const std::vector<const trace::TmemAccess*>& accesses) {
  uint32_t total = 0;
  for (const trace::TmemAccess* access : accesses) total += access->is_store ? 0 : access->columns;
  return total;
}

}  // namespace b200sim::visualize
