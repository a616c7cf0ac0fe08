#include "sim/runtime/cuda/python_api.hpp"

#include <set>
#include <span>

#include "sim/runtime/cuda/call_site.hpp"
#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/cuda/process_report.hpp"

using namespace b200sim;
using namespace b200sim::runtime;

void b200simStop(int status, const char* message, const char* advice) {
  host_call([&] { throw Stop{status, message, advice}; });
}

void b200simNote(const char* text) {
  host_call([&] { process_report().note(text); });
}

const char* b200simTakeErrors() {
  thread_local std::string reports;
  host_call([] {
    simulator().executor.drain();
    reports = process_report().take_errors();
  });
  return reports.c_str();
}

void b200simForgetFault() {
  host_call([] { simulator().executor.forget_fault(); });
  cudaGetLastError();
}

const void* b200simCallSite(const char* file, uint32_t line) {
  const void* site = nullptr;
  host_call([&] { site = make_script_site({file, line}); });
  return site;
}

const void* b200simSetCallSite(const void* site) { return exchange_script_site(site); }

cudaError_t b200simBeginOperator(cudaStream_t stream) {
  return device_call([&] {
    simulator().executor.run_through(simulator().streams.position(stream_of(stream)));
    simulator().require_usable();
    simulator().host_guard.hold_open();
  });
}

void b200simEndOperator() {
  host_call([] { simulator().host_guard.let_close(); });
}

cudaError_t b200simSubmitOperator(cudaStream_t stream, const char* name, const B200simOperand* operands, size_t count,
                                  void (*compute)(), bool is_comparison) {
  return device_call([&] {
    static auto& names = *new std::set<std::string>;
    device::LibraryCall call{names.emplace(name).first->c_str()};
    call.compute = compute != nullptr ? compute : +[] {};
    call.is_comparison = is_comparison;
    for (const B200simOperand& operand : std::span(operands, count)) {
      call.operands.push_back(
          {operand.is_written ? "result" : "input",
           {operand.start, operand.width, operand.height, operand.pitch, operand.depth, operand.slice_pitch},
           operand.is_written});
    }
    simulator().streams.submit(stream_of(stream), std::move(call));
  });
}

cudaError_t b200simTime(device::Time* time) {
  return device_call([&] {
    const auto reached = std::make_shared<device::Time>();
    simulator().streams.synchronize_device();
    simulator().streams.submit(device::kLegacyStream, device::Timestamp{reached});
    *time = *reached;
  });
}
