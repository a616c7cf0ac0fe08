#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "sim/diagnostics/finding.hpp"

namespace b200sim::diagnostics {

/// Findings in the order in which they were first made, with repeats merged. A cluster, a launch, a process and a
/// whole run each keep one, and nothing else decides what a repeat is.
class FindingList {
 public:
  /// Adds the finding, or counts it under the one that it repeats. True if it was new.
  bool add(Finding finding);

  const Finding& operator[](size_t index) const { return findings_[index]; }
  const Finding& front() const { return findings_.front(); }
  const Finding& back() const { return findings_.back(); }
  auto begin() const { return findings_.begin(); }
  auto end() const { return findings_.end(); }
  size_t size() const { return findings_.size(); }
  bool empty() const { return findings_.empty(); }

 private:
  std::vector<Finding> findings_;
  std::unordered_map<std::string, size_t> index_of_key_;
};

}  // namespace b200sim::diagnostics
