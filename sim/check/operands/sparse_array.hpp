#pragma once

#include <array>
#include <memory>
#include <vector>

namespace b200sim::check::operands {

/// An array that takes memory only for the pages that are written. The other elements read as `T{}`.
template <typename T, size_t kPageElements>
class SparseArray {
 public:
  void resize(size_t count) { pages_.resize((count + kPageElements - 1) / kPageElements); }

  const T& operator[](size_t index) const {
    const std::unique_ptr<Page>& page = pages_[index / kPageElements];
    return page ? (*page)[index % kPageElements] : kUnwritten;
  }
  T& edit(size_t index) {
    std::unique_ptr<Page>& page = pages_[index / kPageElements];
    if (!page) page = std::make_unique<Page>();
    return (*page)[index % kPageElements];
  }

 private:
  using Page = std::array<T, kPageElements>;
  static inline const T kUnwritten{};

  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace b200sim::check::operands
