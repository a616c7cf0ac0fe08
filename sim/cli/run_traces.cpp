#include "sim/cli/run_traces.hpp"

#include <filesystem>
#include <set>

#include "sim/host/files.hpp"
#include "sim/runtime/files.hpp"
#include "sim/runtime/settings.hpp"
#include "sim/runtime/stop.hpp"
#include "sim/trace/file.hpp"

namespace b200sim::cli {

void gather_traces(const std::string& journal, const std::string& path) try {
  std::set<std::string> parts;  // their names sort by time
  for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(journal).parent_path())) {
    if (entry.path().string().starts_with(journal + runtime::kTraceSuffix)) parts.insert(entry.path());
  }
  if (parts.size() == 1) {  // the usual case, and it may be large
    runtime::write_file(path, host::read_file(*parts.begin()).value_or(""));
    return;
  }
  trace::Writer writer;
  for (const std::string& part : parts) {
    for (const trace::Launch& launch : trace::load(part).launches) writer.add(launch);
  }
  writer.save(path);
} catch (const trace::Error& error) {
  throw runtime::Stop{runtime::kExitBadInput, error.what()};
}

}  // namespace b200sim::cli
