#include "visualize/course/ladder.hpp"

#include "kernels/ladder/published.hpp"
#include "sim/host/temporary_folder.hpp"
#include "sim/trace/file.hpp"
#include "visualize/course/attention.hpp"
#include "visualize/course/ladder_tiles.hpp"
#include "visualize/system/reports.hpp"
#include "visualize/system/system.hpp"

namespace b200sim::visualize {

using Words = std::vector<std::string>;

void Ladder::run_kernels(const Words& simulator_options, const Words& arguments) const {
  const std::string simulator = programs_folder_ + "/b200sim";
  const std::string kernels = programs_folder_ + "/b200attn";
  for (const std::string& program : {kernels, simulator}) {
    if (!file_exists(program)) throw MissingTool(program + " is not built; tracing needs it, and so the CUDA Toolkit");
  }
  Words command{simulator, "run", "--no-check"};
  command.insert(command.end(), simulator_options.begin(), simulator_options.end());
  command.insert(command.end(), {"--", kernels});
  command.insert(command.end(), arguments.begin(), arguments.end());
  run_program(command);
}

const Activity& Ladder::stage(int number, Run run) {
  Traced& traced = traces_[{number, run}];
  if (traced.activity) return *traced.activity;

  const host::TemporaryFolder folder;
  Words options{"--trace", folder.path("trace.json")};
  const bool two_items = run == Run::two_items;
  if (two_items) options.insert(options.end(), {"--sms", "1"});
  run_kernels(options, {"verify", "--kernel", std::to_string(number), "--batch", "1", "--heads", two_items ? "2" : "1",
                        "--seq", std::to_string(2 * kTileSize), "--seq-kv", std::to_string(kTracedKvTiles * kTileSize),
                        "--input", run == Run::rising ? "rising-over" : "normal"});
  traced.trace = trace::load(folder.path("trace.json"));
  traced.activity = std::make_unique<Activity>(traced.trace.launches.at(0), 0, q_tile().tile.bytes());
  name_as_attention(*traced.activity);
  return *traced.activity;
}

std::vector<double> Ladder::estimates() const {
  const host::TemporaryFolder folder;
  const b200attn::published::Shape& shape = b200attn::published::kShapes[0];
  run_kernels({"--timing"}, {"bench", "--kernel", "1-" + std::to_string(kStages), "--batch",
                             std::to_string(shape.batch), "--heads", std::to_string(shape.heads), "--seq",
                             std::to_string(shape.length), "--json", folder.path("bench.json")});
  return read_tflops(folder.path("bench.json"));
}

}  // namespace b200sim::visualize
