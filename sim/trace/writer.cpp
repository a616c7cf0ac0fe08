#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "sim/host/files.hpp"
#include "sim/trace/file.hpp"
#include "sim/trace/schema.hpp"

namespace b200sim::trace {
namespace {

/// Puts a comma before every item but the first.
void separate(std::string& out) {
  if (!out.empty() && out.back() != '{' && out.back() != '[') out += ',';
}

// Straight to text: a document tree of a long trace would take many times the memory.
template <typename T>
void write_value(std::string& out, const T& value) {
  const auto member = [&out]<typename Member>(const std::string& key, const Member& content) {
    separate(out);
    out += key + ':';
    write_value(out, content);
  };
  if constexpr (std::is_same_v<T, std::string>) {
    out += json_string(value);
  } else if constexpr (std::is_enum_v<T>) {
    out += fmt::format("\"{}\"", schema::names(value)[static_cast<size_t>(value)]);
  } else if constexpr (std::is_arithmetic_v<T>) {
    out += fmt::format("{}", value);
  } else if constexpr (schema::Optional<T>) {
    value ? write_value(out, *value) : void(out += "null");
  } else if constexpr (schema::Sequence<T>) {
    out += '[';
    for (const auto& element : value) {
      separate(out);
      write_value(out, element);
    }
    out += ']';
  } else if constexpr (schema::Keyed<T>) {
    out += '{';
    for (const auto& [key, element] : value) member(json_string(key), element);
    out += '}';
  } else {
    out += '{';
    auto field = [&](const char* key, const auto& content, uint64_t = 0) {
      member(fmt::format("\"{}\"", key), content);
    };
    schema::describe(field, value);
    out += '}';
  }
}

/// One launch as a Chrome trace process, with a thread for each track.
class ChromeEvents {
 public:
  ChromeEvents(std::string& out, const Launch& launch, uint32_t process)
      : out_(out), launch_(launch), process_(process) {}

  void write() {
    name("process_name", 0, fmt::format("{} on {} (estimated times)", launch_.kernel, launch_.device));
    for (uint32_t track = 0; track < launch_.tracks.size(); ++track) {
      name("thread_name", track, launch_.tracks[track].name);
    }
    for (const Slice& slice : launch_.slices) {
      const std::string place = place_of(launch_.sources[slice.source]);
      event('X', slice.track, slice.name,
            fmt::format(R"("cat":"{}","ts":{:.3f},"dur":{:.3f},"args":{{"source":{},"clocks":{}}})",
                        schema::names(slice.kind)[static_cast<size_t>(slice.kind)], microseconds(slice.begin),
                        microseconds(slice.end) - microseconds(slice.begin), json_string(place),
                        slice.end - slice.begin));
      if (slice.kind == Slice::Kind::wait && slice.record) arrow(slice, *slice.record);
    }
  }

 private:
  /// Whole nanoseconds, which is what Perfetto keeps: slices that touch must not come to overlap.
  double microseconds(Cycles time) const { return std::round(static_cast<double>(time) / launch_.clock_ghz) / 1000; }

  void event(char phase, uint32_t track, const std::string& title, const std::string& rest) {
    separate(out_);
    out_ += fmt::format("\n{{\"ph\":\"{}\",\"pid\":{},\"tid\":{},\"name\":{},{}}}", phase, process_, track + 1,
                        json_string(title), rest);
  }

  void name(const std::string& what, uint32_t track, const std::string& text) {
    event('M', track, what, fmt::format(R"("args":{{"name":{}}})", json_string(text)));
  }

  /// From the instruction whose arrival ended the phase to the end of the wait.
  void arrow(const Slice& slice, uint32_t wait) {
    const std::optional<uint32_t> last = launch_.waits[wait].last_arrival;
    if (!last) return;
    const Act& from = launch_.arrivals[*last].issue;
    const auto track = std::ranges::find_if(launch_.tracks, [&](const Track& candidate) {
      return candidate.kind == Track::Kind::warp && candidate.cta == from.cta && candidate.warp == from.warp;
    });
    if (track == launch_.tracks.end()) return;
    const std::string& title = launch_.barriers[launch_.waits[wait].barrier].name;
    const std::string flow = fmt::format(R"("cat":"arrival","id":{})", uint64_t{process_} << 32 | wait);
    event('s', track - launch_.tracks.begin(), title, fmt::format(R"({},"ts":{:.3f})", flow, microseconds(from.time)));
    event('f', slice.track, title, fmt::format(R"({},"bp":"e","ts":{:.3f})", flow, microseconds(slice.end) - 0.001));
  }

  std::string& out_;
  const Launch& launch_;
  uint32_t process_;
};

}  // namespace

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string place_of(const Source& source) {
  if (source.file.empty()) return fmt::format("PTX line {}", source.ptx_line);
  return fmt::format("{}:{}", source.file, source.line);
}

void Writer::add(const Launch& launch) {
  ChromeEvents(events_, launch, ++launch_count_).write();
  separate(launches_);
  launches_ += '\n';
  write_value(launches_, launch);
}

std::string Writer::text() const {
  // The events come first: Perfetto may stop reading at a key that it does not know.
  return fmt::format(
      "{{\"traceEvents\":[{}],\n\"displayTimeUnit\":\"ns\",\n\"b200sim\":{{\"version\":{},\"launches\":[{}]}}}}\n",
      events_, kFormatVersion, launches_);
}

void Writer::save(const std::string& path) const {
  if (const std::error_code error = host::write_file(path, text()))
    throw Error(fmt::format("cannot write the trace to {}: {}", path, error.message()));
}

}  // namespace b200sim::trace
