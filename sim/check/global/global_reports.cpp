// The words for what global_races.cpp finds.
#include <fmt/core.h>

#include "sim/check/global/global_races.hpp"

namespace b200sim::check {
namespace {

using machine::Location;

/// One of the two accesses, as a report names it.
struct Party {
  Party(const LoggedRun& logged, const GridAccess& made)
      : record(logged.record()), access(made.access), blocks(logged.log->blocks) {}

  std::string_view does() const { return access.writes ? "writes" : "reads"; }
  std::string_view did() const { return access.writes ? "wrote" : "read"; }
  /// Of the access, or of something else in its cluster.
  Location locate(const Site& site, std::string label) const {
    Location location = machine::locate(*site.op, std::move(label));
    const machine::Dim3& block = blocks[site.cta];
    location.block = {block.x, block.y, block.z};
    location.warp = site.warp;
    location.lanes = site.lanes;
    location.has_threads = true;
    return location;
  }

  const AccessRecord& record;
  const Access& access;
  std::span<const machine::Dim3> blocks;
};

class GlobalReport {
 public:
  GlobalReport(const GlobalConflict& conflict, const GlobalVerdict& verdict, Finding& finding)
      : earlier_(conflict.overlap.earlier, conflict.earlier),
        later_(conflict.overlap.later, conflict.later),
        distance_(conflict.distance()),
        verdict_(verdict),
        finding_(finding) {}

  void write(const machine::GlobalMemory& memory, uint64_t address, std::optional<Site> signal) {
    const machine::GlobalMemory::Allocation* allocation = memory.find(address);
    finding_.memory = allocation != nullptr ? allocation->name : "a freed allocation";
    const uint64_t offset = address - later_.record.allocation;
    const bool is_variable =
        allocation != nullptr && allocation->origin == machine::GlobalMemory::Origin::module_variable;
    finding_.facts["global_offset"] = offset;
    finding_.message = fmt::format("{0} {1} {2}byte {3} of {4}{5}{4}", noun_of(later_.access), later_.does(),
                                   later_.record.reads_map ? "its tensor map at " : "", offset, is_variable ? "`" : "",
                                   finding_.memory);
    finding_.locations = {later_.locate(later_.access.site, fmt::format("{} it", later_.does())),
                          earlier_.locate(earlier_.access.site, fmt::format("{} it first", earlier_.does()))};
    switch (verdict_.code) {
      case Code::global_race: unordered(); return;
      case Code::copy_in_flight: in_flight(); break;
      case Code::missing_tensormap_fence: tensor_map(); return;
      case Code::missing_proxy_fence: proxy(); return;
      case Code::missing_syncwarp: lanes(); break;
      case Code::narrow_scope: narrow_scope(); break;
      case Code::unacquired_access: unacquired(); break;
      default: unreleased();
    }
    if (signal) finding_.locations.push_back(earlier_.locate(*signal, "the signal that follows it"));
  }

 private:
  /// "warp 3" within a CTA, and otherwise "CTA (2, 0, 0)".
  std::string name(const Party& party) const {
    return distance_ == Scope::cta ? fmt::format("warp {}", party.access.site.warp)
                                   : "CTA " + to_string(party.blocks[party.access.site.cta]);
  }
  std::string after_earlier() const { return fmt::format(" after {} {} it", name(earlier_), earlier_.did()); }
  std::string_view fence() const { return distance_ == Scope::cta ? "__threadfence_block()" : "__threadfence()"; }
  std::string_view scope() const {
    if (distance_ == Scope::cta) return "cta";
    return distance_ == Scope::cluster ? "cluster" : "gpu";
  }

  void unordered() {
    finding_.message +=
        fmt::format(" with nothing to order it after {} by {}", noun_of(earlier_.access), name(earlier_));
    finding_.locations[1].label = fmt::format("{} it too", earlier_.does());
    finding_.notes = {fmt::format("no barrier or flag leads from {} after {} to {}, so either may come first",
                                  name(earlier_), definite_noun_of(earlier_.access), name(later_))};
    if (verdict_.is_duplicate) finding_.notes.emplace_back("both store the same bytes");
    if (distance_ == Scope::gpu) {
      finding_.advice = {"if the two CTAs should have separate data, check the index",
                         "otherwise hand over through a flag with st.release.gpu and ld.acquire.gpu, use atomics, or "
                         "split the kernel in two"};
    } else {
      finding_.advice = {fmt::format("put {} between the two, or check the index",
                                     distance_ == Scope::cta ? "__syncthreads()" : "a cluster barrier")};
    }
  }

  void in_flight() {
    const Access& copy = earlier_.access;
    finding_.message +=
        fmt::format(" while {} may still be {} it{}", noun_of(copy), copy.writes ? "writing" : "reading",
                    earlier_.record.reads_map ? " as its tensor map" : "");
    finding_.locations[1].label = "issued here, and not known to be complete";
    if (copy.agent == Agent::bulk_load) {
      finding_.advice = {"wait on the copy's mbarrier first"};
      return;
    }
    finding_.notes = {"wait_group.read says only that the copy has read shared memory, and no fence waits for a copy"};
    finding_.advice = {
        "let the issuing thread run cp.async.bulk.commit_group and cp.async.bulk.wait_group, without .read, before it "
        "signals"};
  }

  void tensor_map() {
    const bool lacks_release = verdict_.edge.what == Missing::release;
    finding_.message += fmt::format(" after {} wrote it, with no fence.proxy.tensormap::generic.{} between them",
                                    noun_of(earlier_.access), lacks_release ? "release" : "acquire");
    finding_.notes = {"TMA keeps tensor maps in a cache of its own, so the copy may use the old map"};
    finding_.advice = {
        "after the writes run fence.proxy.tensormap::generic.release.gpu, and before the copy "
        "fence.proxy.tensormap::generic.acquire.gpu [map], 128"};
  }

  void proxy() {
    finding_.message +=
        fmt::format(" after {} wrote it, with no fence.proxy.async between them", noun_of(earlier_.access));
    finding_.notes = {"a barrier or a flag orders threads, but not the generic and the async proxy"};
    finding_.advice = {"run fence.proxy.async.global after the stores, or just before the copy"};
  }

  void lanes() {
    finding_.message += after_earlier() + ", but a __syncwarp() is missing on the way";
    finding_.notes = {"one lane signals, waits or goes on for others, and the lanes of a warp need not run in step"};
    finding_.advice = {"put __syncwarp() between the lanes' accesses and the one lane's signal or wait"};
  }

  void narrow_scope() {
    if (verdict_.edge.what == Missing::signal) {
      finding_.message +=
          fmt::format(" while {} {} it, and their scope does not include both", name(earlier_), earlier_.does());
      finding_.advice = {fmt::format("give both accesses .{} scope", scope())};
      return;
    }
    finding_.message += after_earlier() + ", but the scope of the hand-off does not include both";
    finding_.notes = {"a release, an acquire or a fence orders memory only for the threads within its scope"};
    finding_.advice = {fmt::format("give each of them .{} scope; __threadfence_block() has .cta", scope())};
  }

  void unacquired() {
    finding_.message += after_earlier() + ", but the signal between them is not acquired";
    finding_.notes = {"after a relaxed or volatile read of the flag, a load may still find an older value in a cache"};
    finding_.advice = {fmt::format("read the flag with ld.acquire.{}, or run {} after it", scope(), fence())};
  }

  void unreleased() {
    if (verdict_.level == Level::strict && earlier_.access.writes && distance_ != Scope::cta) {
      finding_.message += after_earlier() + ", but the fences between them are not in the threads that use the flag";
      finding_.advice = {"fence in the signalling thread after the barrier, and in the waiting thread before the next"};
      return;
    }
    finding_.message += after_earlier() + ", but the signal between them does not release it";
    finding_.notes = {distance_ == Scope::cta
                          ? "a volatile or relaxed write can become visible before the accesses that precede it"
                          : "a volatile or relaxed write can become visible before the accesses that precede it, and "
                            "__syncthreads() orders them only within the CTA"};
    finding_.advice = {fmt::format("run {} in the signalling thread just before the signal, or make that a .release.{}",
                                   fence(), scope())};
  }

  Party earlier_;
  Party later_;
  Scope distance_;
  const GlobalVerdict& verdict_;
  Finding& finding_;
};

}  // namespace

void describe_global(const GlobalConflict& conflict, const GlobalVerdict& verdict, Relation& relation,
                     const machine::Launch& launch, Finding& finding) {
  // A copy in flight has no chain from its completion, but has one from its issue.
  GlobalConflict from_issue = conflict;
  from_issue.earlier.access.done = conflict.earlier.access.issued();
  GlobalReport(conflict, verdict, finding)
      .write(*launch.memory, conflict.overlap.address(), relation.first_signal(from_issue));
}

}  // namespace b200sim::check
