#include "tests/visualize/helpers.hpp"

#include "sim/layout/tile_plan.hpp"
#include "sim/trace/file.hpp"

namespace b200sim::visualize {

test::ProcessResult b200viz(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), test::tool("b200viz"));
  return test::run_process(arguments);
}

bool is_installed(const std::string& program) {
  return test::run_process({"sh", "-c", "command -v " + program}).status == 0;
}

std::vector<std::string> texts_of(const std::string& svg) {
  std::vector<std::string> texts;
  for (size_t at = svg.find("<text "); at != std::string::npos; at = svg.find("<text ", at)) {
    at = svg.find('>', at) + 1;
    texts.push_back(svg.substr(at, svg.find('<', at) - at));
  }
  return texts;
}

trace::Launch small_launch(const std::string& name) {
  using By = trace::Arrival::By;
  using Kind = trace::Slice::Kind;
  const layout::Tile tile{layout::Major::k, layout::Swizzle::b128, 128, 64, 2, layout::AtomOrder::down, 1024};
  trace::Launch launch{.kernel = name, .device = name, .block = {96, 1, 1}, .clocks = 2000};
  launch.sources = {{name, 1, 1, name}};
  launch.shared_variables = {{name, tile.start, tile.bytes()}};
  launch.tensors = {{.data_type = 9, .rank = 2, .base = 1, .box = {64, 128}, .swizzle = tile.swizzle}};
  launch.barriers = {{.name = name + "full", .address = 0, .count = 1}, {.name = "done", .address = 8, .count = 1}};
  for (uint32_t warp = 0; warp < 3; ++warp) {
    launch.roles.push_back({warp == 2 ? name : std::array{"load", "mma"}[warp], {warp}});
    launch.tracks.push_back({trace::Track::Kind::warp, name, 0, warp, warp});
  }
  launch.copies = {{.issue = {0, 0, 0, 0},
                    .begin = 0,
                    .end = 1000,
                    .tensor = 0,
                    .shared = tile.start,
                    .rows = 128,
                    .row_bytes = 128,
                    .row_pitch = 128,
                    .barrier = 0}};
  trace::Cycles time = 1000;
  for (const layout::TileStep& step : layout::plan_tile(tile).steps) {
    const trace::MmaOperand operand{.rows = 128, .descriptor = step.descriptor};
    launch.mmas.push_back({.issue = {0, 1, 0, time},
                           .begin = time,
                           .end = time + 125,
                           .instruction = {.m = 128, .n = 128},
                           .a = operand,
                           .b = operand,
                           .d_columns = 128,
                           .accumulate = time > 1000});
    time += 125;
  }
  launch.tmem_allocations = {{{0, 1, 0, 0}, 2000, 0, 128}};
  launch.tmem_accesses = {{.issue = {0, 2, 0, 1500}, .end = 1600, .lanes = 32, .columns = 32}};
  launch.arrivals = {{.issue = {0, 0, 0, 0}, .lands = 1000, .by = By::copy, .barrier = 0},
                     {.issue = {0, 1, 0, 1400}, .lands = 1500, .by = By::commit, .barrier = 1, .arrivals = 1}};
  launch.waits = {{{0, 1, 0, 0}, 1000, 0, 0, 0}, {{0, 2, 0, 0}, 1500, 1, 0, 1}};
  launch.slices = {
      {1, Kind::wait, 0, 1000, name, 0, 0}, {2, Kind::wait, 0, 1500, name, 0, 1}, {2, Kind::run, 1500, 2000, name}};
  return launch;
}

std::string save_trace(const test::ScratchFolder& folder, const std::vector<trace::Launch>& launches) {
  trace::Writer writer;
  for (const trace::Launch& launch : launches) writer.add(launch);
  return folder.write("trace.json", writer.text());
}

}  // namespace b200sim::visualize
