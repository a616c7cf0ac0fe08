#include "sim/device/race_reports.hpp"

#include <fmt/core.h>

#include "sim/device/simulator.hpp"

namespace b200sim::device {
namespace {

using diagnostics::Code;
using diagnostics::Finding;
using RecordKind = WorkRecord::Kind;

const char* verb(bool is_write) { return is_write ? "writes" : "reads"; }
const char* verb(const Access& access) {
  return access.record.kind == RecordKind::free ? "frees" : verb(access.range.is_write);
}

std::string subject(const WorkRecord& record) {
  return record.kind == RecordKind::kernel ? '`' + record.name + '`' : record.name;
}

/// A finding about one byte, with its allocation named.
Finding about(const Simulator& simulator, Code code, uint64_t address) {
  const Allocation* allocation = simulator.memory.global.find(address);
  if (allocation == nullptr) allocation = simulator.memory.find_freed(address);
  Finding finding{.code = code, .memory = allocation != nullptr ? allocation->name : "memory that has been freed"};
  finding.facts["allocation"] = finding.memory;
  finding.facts["offset"] = allocation != nullptr ? address - allocation->address : 0;
  return finding;
}

std::string byte_of(const Finding& finding) {
  return fmt::format("byte {} of {}", std::get<uint64_t>(finding.facts.at("offset")), finding.memory);
}

/// The instruction of a kernel, or else the call.
void add_access(Simulator& simulator, Finding& finding, const Access& access, const std::string& label) {
  if (access.range.op == nullptr) {
    simulator.add_location(finding, access.record.origin.site, label);
    return;
  }
  diagnostics::Location location = machine::locate(*access.range.op, label);
  location.block = {access.range.block.x, access.range.block.y, access.range.block.z};
  location.warp = access.range.warp;
  location.has_threads = true;
  finding.locations.push_back(std::move(location));
}

void add_launch(Simulator& simulator, Finding& finding, const WorkRecord& record) {
  if (record.kind != RecordKind::kernel) return;
  const std::string label =
      record.origin.graph_launch != 0 ? "is put in the graph here" : "is launched on " + record.origin.stream;
  simulator.add_location(finding, record.origin.site, subject(record) + ' ' + label);
}

std::string action(const Access& access) { return fmt::format("{} {} it", subject(access.record), verb(access)); }

void advise_ordering(Finding& finding, const WorkRecord& earlier, const WorkRecord& later) {
  if (earlier.origin.graph_launch != 0 && earlier.origin.graph_launch == later.origin.graph_launch) {
    finding.notes.emplace_back("they are nodes of one graph, with no path of edges from one to the other");
    finding.advice.emplace_back(
        "add an edge; in a capture, record an event after the first and wait for it before "
        "the second");
    return;
  }
  if (earlier.kind == RecordKind::early_copy) {
    finding.notes.push_back(earlier.name + " from pageable memory may return before its bytes reach the device");
    finding.advice.push_back("call cudaDeviceSynchronize after it, or copy with cudaMemcpyAsync on " +
                             later.origin.stream);
    return;
  }
  if (earlier.stamp.timeline.first == kLegacyStream || later.stamp.timeline.first == kLegacyStream) {
    finding.notes.emplace_back("the default stream and a non-blocking stream do not wait for each other");
  }
  finding.advice.push_back(fmt::format(
      "put both on one stream; or call cudaEventRecord on {} after {},\nand cudaStreamWaitEvent on {} before {}",
      earlier.origin.stream, subject(earlier), later.origin.stream, subject(later)));
}

}  // namespace

std::string WorkRecord::describe() const {
  return fmt::format("{} {} {}", subject(*this), origin.graph_launch != 0 ? "in a graph on" : "on", origin.stream);
}

Finding report_stream_race(Simulator& simulator, const Access& earlier, const Access& later, uint64_t address) {
  Code code = earlier.record.kind == RecordKind::early_copy ? Code::unfinished_copy : Code::stream_race;
  if (later.record.kind == RecordKind::free) code = Code::use_after_free;
  Finding finding = about(simulator, code, address);
  finding.message = fmt::format("{} {} {}, which {} {}, and nothing orders the two", later.record.describe(),
                                verb(later), finding.memory, earlier.record.describe(), verb(earlier));
  add_launch(simulator, finding, later.record);
  add_access(simulator, finding, later, action(later));
  add_access(simulator, finding, earlier, action(earlier));
  add_launch(simulator, finding, earlier.record);
  finding.notes.push_back("both touch " + byte_of(finding));
  advise_ordering(finding, earlier.record, later.record);
  finding.facts["stream"] = later.record.origin.stream;
  finding.facts["other_stream"] = earlier.record.origin.stream;
  if (later.record.kind == RecordKind::kernel) finding.kernel = later.record.name;
  return finding;
}

Finding report_early_access(Simulator& simulator, const Access& earlier, const Access& later, uint64_t address,
                            diagnostics::Level level) {
  Finding finding = about(simulator, Code::missing_dependency_wait, address);
  finding.level = level;
  finding.kernel = later.record.name;
  finding.message =
      fmt::format("the dependent launch {} {} {} before griddepcontrol.wait, though {} {} it", subject(later.record),
                  verb(later), finding.memory, subject(earlier.record), verb(earlier));
  add_access(simulator, finding, later, action(later) + " before it has waited");
  add_access(simulator, finding, earlier,
             action(earlier) + (earlier.range.after_trigger ? " after it has let its dependents start" : ""));
  add_launch(simulator, finding, later.record);
  finding.notes.push_back("both touch " + byte_of(finding));
  finding.notes.emplace_back(
      earlier.range.after_trigger
          ? "a dependent launch may start while the kernel before it is still running"
          : "the write comes before the dependent can start, but only the wait makes it visible");
  finding.advice.emplace_back("move this access after griddepcontrol.wait (cudaGridDependencySynchronize)");
  return finding;
}

Finding report_host_race(Simulator& simulator, const Access& in_flight, const HostAccess& host) {
  Finding finding = about(simulator, Code::host_race, host.address);
  const WorkRecord& record = in_flight.record;
  finding.message = fmt::format("the host {} {} without waiting for {}, which {} it", verb(host.is_write),
                                finding.memory, record.describe(), verb(in_flight));
  simulator.add_location(finding, host.site,
                         host.is_exact ? fmt::format("the host {} it", verb(host.is_write))
                                       : "the host has changed it since its last CUDA call");
  add_access(simulator, finding, in_flight, action(in_flight));
  add_launch(simulator, finding, record);
  finding.notes.push_back("both touch " + byte_of(finding));
  finding.notes.emplace_back("the call only queues the work: on a card it may not even have started");
  finding.advice.push_back(
      fmt::format("first call cudaStreamSynchronize on {}, or cudaEventSynchronize on an event recorded after {}",
                  record.origin.stream, subject(record)));
  finding.facts["stream"] = record.origin.stream;
  return finding;
}

Finding report_host_access(Simulator& simulator, const HostAccess& host) {
  const bool is_freed = simulator.memory.global.find(host.address) == nullptr;
  Finding finding = about(simulator, is_freed ? Code::use_after_free : Code::host_access, host.address);
  finding.message = fmt::format("the host {} {}, which {}", verb(host.is_write), byte_of(finding),
                                is_freed ? "has been freed" : "is device memory");
  simulator.add_location(finding, host.site, fmt::format("the host {} it", verb(host.is_write)));
  if (is_freed) {
    finding.advice.emplace_back("free it after its last use");
  } else {
    finding.notes.emplace_back("with a real card, the program would end here with a segmentation fault");
    finding.advice.emplace_back("move the data with cudaMemcpy, or allocate it with cudaMallocManaged");
  }
  return finding;
}

}  // namespace b200sim::device
