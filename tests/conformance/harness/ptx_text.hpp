// Pieces from which probes put their PTX together.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/conformance/harness/probe.hpp"

namespace b200sim::conformance {

struct Substitution {
  Substitution(std::string_view key, std::string text) : name(key), value(std::move(text)) {}
  Substitution(std::string_view key, int64_t number) : name(key), value(std::to_string(number)) {}

  std::string_view name;
  std::string value;
};

/// Replaces each `<name>`.
std::string fill(std::string text, const std::vector<Substitution>& substitutions);

/// Every choice of the alternatives in parentheses: "a(|.b).c" gives "a.c" and "a.b.c".
std::vector<std::string> expand(const std::string& pattern);

std::vector<std::string> split(std::string_view text, char separator);

/// "{name0, name1, ...}"
std::string register_list(const std::string& name, uint32_t count);

/// Points %w0 at this thread's `bytes` of `buffer`.
std::string own_part(const std::string& buffer, uint32_t bytes);

/// Loads or stores consecutive words at %w0, into or from name0, name1...
std::string load_registers(const std::string& name, uint32_t count);
std::string store_registers(const std::string& name, uint32_t count);

/// The whole CTA copies between %smem and the global address in a register, then synchronises.
std::string copy_to_shared(const std::string& source, const std::string& bytes);
std::string copy_from_shared(const std::string& destination, const std::string& bytes);

/// Thread 0 makes %barrier an mbarrier of one arrival.
std::string init_barrier();
/// Waits for that barrier's first phase and leaves in %p0 whether it ended. It gives up rather than hang a card.
std::string await_barrier();
std::string sync_cluster();

std::string module_header(bool is_sm90);
std::string entry_text(const Kernel& kernel, const std::string& name, bool is_sm90);

}  // namespace b200sim::conformance
