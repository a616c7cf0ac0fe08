#include "kernels/cli/report.hpp"

#include <fmt/core.h>

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "kernels/cli/options.hpp"
#include "kernels/library/launch.hpp"

namespace b200attn::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;
constexpr const char* kCausalNames[] = {"none", "top-left", "bottom-right"};

void require_written(const std::ofstream& file, const std::string& path) {
  if (!file) throw std::invalid_argument(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
}

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

}  // namespace

Report::Report(std::string json_path) : json_path_(std::move(json_path)) {
  if (!json_path_.empty()) require_written(std::ofstream(json_path_, std::ios::app), json_path_);
  int index = 0;
  cudaDeviceProp properties{};
  check_cuda(cudaGetDevice(&index), "querying the GPU");
  check_cuda(cudaGetDeviceProperties(&properties, index), "querying the GPU");
  device_ = properties.name;
  fmt::print("Device: {}, {} SMs\n", device_, properties.multiProcessorCount);
}

bool Report::finish() const {
  const auto failures = std::ranges::count_if(results_, [](const Result& r) { return !r.accuracy.problem.empty(); });
  const bool has_fp16 = std::ranges::any_of(results_, [](const Result& r) { return r.test.dtype == B200ATTN_FP16; });
  fmt::print("\n{} of {} passed (against float64: rel L2 under {}, every row under {}{}).\n",
             std::ssize(results_) - failures, results_.size(), harness::kMaxRelativeError, harness::kMaxRowError,
             has_fp16 ? "; a quarter of that in FP16" : "");
  if (!json_path_.empty()) write_json();
  return failures == 0;
}

void Report::write_json() const {
  Json results = Json::array();
  for (const Result& result : results_) {
    const harness::Case& test = result.test;
    Json entry;
    entry["kernel"] = result.stage == B200ATTN_GENERAL ? Json("general") : Json(result.stage);
    entry["name"] = b200attn_stage_name(result.stage);
    entry["passed"] = result.accuracy.problem.empty();
    entry["problem"] = result.accuracy.problem;
    entry["rel_l2"] = result.accuracy.rel_l2;
    entry["worst_row"] = result.accuracy.worst_row;
    entry["tflops"] = or_null(result.tflops);
    entry["seconds"] = or_null(result.seconds);
    entry["basis"] = result.tflops ? Json(basis()) : Json();
    entry["published_tflops"] = or_null(result.published_tflops);
    entry["batch"] = test.batch;
    entry["heads"] = test.heads;
    entry["kv_heads"] = test.kv_heads;
    entry["seq"] = test.q_len;
    entry["seq_kv"] = test.kv_len;
    entry["causal"] = kCausalNames[test.causal];
    entry["head_dim"] = test.head_dim;
    entry["dtype"] = kDtypeNames[test.dtype];
    entry["mask"] = test.mask;
    entry["mask_dtype"] = kDtypeNames[test.mask_dtype];
    entry["lse"] = test.lse;
    entry["scale"] = test.scale;
    entry["layout"] = test.layout;
    entry["input"] = test.input;
    entry["seed"] = test.seed;
    results.push_back(entry);
  }
  const Json report = {
      {"version", kJsonVersion}, {"device", device_}, {"simulated", simulated()}, {"results", results}};
  std::ofstream file(json_path_);
  file << report.dump(2) << '\n' << std::flush;
  require_written(file, json_path_);
}

std::string describe(const harness::Case& test) {
  const harness::Case usual;
  std::string text = fmt::format("batch {}, heads {}", test.batch, test.heads);
  if (test.kv_heads != test.heads) text += fmt::format(", KV heads {}", test.kv_heads);
  text += fmt::format(", Q {}, KV {}", test.q_len, test.kv_len);
  if (test.causal != usual.causal) text += fmt::format(", causal {}", kCausalNames[test.causal]);
  if (test.head_dim != usual.head_dim) text += fmt::format(", head size {}", test.head_dim);
  if (test.dtype != usual.dtype) text += ", " + kDtypeNames[test.dtype];
  if (test.mask != usual.mask) text += fmt::format(", mask {} in {}", test.mask, kDtypeNames[test.mask_dtype]);
  if (test.lse) text += ", with log-sum-exp";
  if (test.scale != test.usual_scale()) text += fmt::format(", scale {}", test.scale);
  if (test.layout != usual.layout) text += fmt::format(", layout {}", test.layout);
  return text + fmt::format(", input {}", test.input);
}

std::string kernel_column(int stage) {
  return fmt::format("{:>2} {:<20}", stage == B200ATTN_GENERAL ? "" : std::to_string(stage),
                     b200attn_stage_name(stage));
}

void print_sampling(const harness::Case& test, const harness::Reference& reference) {
  if (reference.rows_per_head() == test.q_len) return;
  fmt::print("The reference samples {} of each head's {} rows; all rows are checked for NaN.\n",
             reference.rows_per_head(), test.q_len);
}

}  // namespace b200attn::cli
