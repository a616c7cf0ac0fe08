#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>
#include <sstream>

#include "sim/trace/file.hpp"
#include "sim/trace/schema.hpp"

namespace b200sim::trace {
namespace {

using Json = nlohmann::json;

/// Gathers the path to the fault on its way out.
struct Malformed {
  std::string problem;
  std::string path = {};
};

void require(bool holds, const char* problem) {
  if (!holds) throw Malformed{problem};
}

template <typename Body>
void inside(const auto& step, Body body) {
  try {
    body();
  } catch (Malformed& fault) {
    fault.path.insert(0, fmt::format("/{}", step));
    throw;
  }
}

template <typename T>
T read_number(const Json& json, uint64_t limit) {
  if constexpr (std::is_same_v<T, int32_t>) {
    require(json.is_number_integer() && json.get<double>() >= INT32_MIN && json.get<double>() <= INT32_MAX,
            "is not a 32-bit integer");
  } else if constexpr (std::is_floating_point_v<T>) {
    require(json.is_number(), "is not a number");
    require(json.get<T>() >= 0 && json.get<T>() <= static_cast<T>(limit), "is out of range");
  } else {
    require(json.is_number_unsigned(), "is not a whole number");
    require(json.get<uint64_t>() <= std::min<uint64_t>(limit, std::numeric_limits<T>::max()), "is out of range");
  }
  return json.get<T>();
}

template <typename T>
void read_value(const Json& json, T& value, uint64_t limit = UINT64_MAX) {
  if constexpr (std::is_same_v<T, std::string>) {
    require(json.is_string(), "is not a string");
    value = json.get<std::string>();
  } else if constexpr (std::is_same_v<T, bool>) {
    require(json.is_boolean(), "is not true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_enum_v<T>) {
    require(json.is_string(), "is not a string");
    const auto names = schema::names(value);
    const auto found = std::ranges::find(names, json.get_ref<const std::string&>());
    require(found != names.end(), "has an unknown value");
    value = static_cast<T>(found - names.begin());
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = read_number<T>(json, limit);
  } else if constexpr (schema::Optional<T>) {
    if (!json.is_null()) read_value(json, value.emplace(), limit);
  } else if constexpr (schema::Sequence<T>) {
    require(json.is_array(), "is not an array");
    if constexpr (requires { value.resize(0); }) value.resize(json.size());
    require(json.size() == value.size(), "has the wrong length");
    for (size_t i = 0; i < value.size(); ++i) inside(i, [&] { read_value(json[i], value[i], limit); });
  } else if constexpr (schema::Keyed<T>) {
    require(json.is_object(), "is not an object");
    for (auto item = json.begin(); item != json.end(); ++item) read_value(*item, value[item.key()], limit);
  } else {
    require(json.is_object(), "is not an object");
    auto field = [&](const char* key, auto& member, uint64_t largest = UINT64_MAX) {
      inside(key, [&] {
        const auto found = json.find(key);
        require(found != json.end(), "is missing");
        read_value(*found, member, largest);
      });
    };
    schema::describe(field, value);
  }
}

template <typename Record, typename Check>
void check_each(const char* key, const std::vector<Record>& records, Check check) {
  inside(key, [&] {
    for (size_t i = 0; i < records.size(); ++i) inside(i, [&] { check(records[i]); });
  });
}

void check_index(std::optional<uint32_t> index, size_t count) {
  require(!index || *index < count, "refers to a record that does not exist");
}

size_t record_count(const Launch& launch, Slice::Kind kind) {
  switch (kind) {
    case Slice::Kind::wait: return launch.waits.size();
    case Slice::Kind::mma: return launch.mmas.size();
    case Slice::Kind::copy: return launch.copies.size();
    default: return 0;
  }
}

void check_launch(const Launch& launch) {
  const auto check_span = [&](const Act& act, Cycles begin, Cycles end) {
    check_index(act.source, launch.sources.size());
    require(act.cta < launch.cluster_ctas, "names a CTA outside the cluster");
    require(act.time <= begin && begin <= end, "ends before it begins");
  };
  const auto check_columns = [](uint32_t first, uint32_t columns) {
    require(first + columns <= layout::kTmemColumns, "lies outside tensor memory");
  };
  require(launch.clock_ghz >= 0.001 && launch.cluster_ctas > 0, "has no clock or no CTA");
  check_each("tensors", launch.tensors, [](const layout::TensorMap& map) {
    require(map.rank > 0, "has no dimension");
    for (uint32_t d = 0; d < map.rank; ++d) require(map.box[d] > 0 && map.element_strides[d] > 0, "has an empty box");
  });
  check_each("tracks", launch.tracks, [&](const Track& track) { check_index(track.role, launch.roles.size()); });
  check_each("copies", launch.copies, [&](const Copy& copy) {
    check_span(copy.issue, copy.begin, copy.end);
    check_index(copy.tensor, launch.tensors.size());
    check_index(copy.barrier, launch.barriers.size());
    require(uint64_t{copy.rows} * std::max(copy.row_pitch, copy.row_bytes) <= schema::kMaxShared,
            "is larger than shared memory");
  });
  check_each("mmas", launch.mmas, [&](const Mma& mma) {
    check_span(mma.issue, mma.begin, mma.end);
    check_columns(mma.d.column, mma.d_columns);
    require(mma.cta_group > 0 && mma.instruction.m > 0 && mma.instruction.n > 0, "has no shape");
  });
  check_each("tmem_allocations", launch.tmem_allocations, [&](const TmemAllocation& allocation) {
    check_span(allocation.allocate, allocation.freed, allocation.freed);
    check_columns(allocation.first_column, allocation.columns);
  });
  check_each("tmem_accesses", launch.tmem_accesses, [&](const TmemAccess& access) {
    check_span(access.issue, access.end, access.end);
    check_columns(access.first_column, access.columns);
  });
  check_each("shared_accesses", launch.shared_accesses,
             [&](const SharedAccess& access) { check_span(access.first, access.end, access.end); });
  check_each("arrivals", launch.arrivals, [&](const Arrival& arrival) {
    check_span(arrival.issue, arrival.lands, arrival.lands);
    check_index(arrival.barrier, launch.barriers.size());
  });
  check_each("waits", launch.waits, [&](const Wait& wait) {
    check_span(wait.begin, wait.end, wait.end);
    check_index(wait.barrier, launch.barriers.size());
    check_index(wait.last_arrival, launch.arrivals.size());
  });
  check_each("slices", launch.slices, [&](const Slice& slice) {
    check_span({.source = slice.source}, slice.begin, slice.end);
    check_index(slice.track, launch.tracks.size());
    check_index(slice.record, record_count(launch, slice.kind));
  });
}

}  // namespace

Trace parse(std::string_view text) {
  Json document;
  try {
    document = Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();  // which begins with the library's name for it, in brackets
    throw Error(fmt::format("not a trace: the JSON is broken ({:.200})", cause.substr(cause.find(' ') + 1)));
  }
  const auto body = document.find("b200sim");
  if (body == document.end() || !body->contains("version") || !body->contains("launches")) {
    throw Error("not a b200sim trace: it has no \"b200sim\" section; make one with `b200sim run --trace FILE`");
  }
  Trace trace;
  try {
    uint64_t version = 0;
    inside("version", [&] { read_value(body->at("version"), version); });
    if (version != kFormatVersion) {
      throw Error(
          fmt::format("the trace has format version {}, and this program reads version {}", version, kFormatVersion));
    }
    inside("launches", [&] { read_value(body->at("launches"), trace.launches); });
    check_each("launches", trace.launches, check_launch);
  } catch (const Malformed& fault) {
    throw Error(fmt::format("malformed trace: /b200sim{} {}", fault.path, fault.problem));
  }
  return trace;
}

Trace load(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  std::ostringstream text;
  text << file.rdbuf();
  try {
    return parse(text.view());
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace b200sim::trace
