// Random bytes seldom get past a parser. Most of the time, this swaps, drops or repeats whole words instead.
#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <random>
#include <string>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 4 == 0) return LLVMFuzzerMutate(data, size, capacity);

  std::string text(data, data + size);
  // A name or number, with the dot or comma before it.
  const auto pick_word = [&] {
    const auto in_word = [&](size_t at) { return std::isalnum(data[at]) || data[at] == '%' || data[at] == '_'; };
    size_t start = random() % size;
    size_t end = start + 1;
    while (start > 0 && in_word(start)) --start;
    while (end < size && in_word(end)) ++end;
    return std::pair{start, end - start};
  };
  constexpr std::array kEdges{"0", "-1", "3", "255", "65536", "4294967295", "9223372036854775807", "_", "{}", "[]"};
  const auto [start, length] = pick_word();
  const auto [other_start, other_length] = pick_word();
  const std::string other = text.substr(other_start, other_length);
  switch (random() % 4) {
    case 0: text.erase(start, length); break;
    case 1: text.insert(start, other); break;
    case 2: text.replace(start + 1, length - 1, other.substr(1)); break;
    default: text.replace(start + 1, length - 1, kEdges[random() % kEdges.size()]);
  }
  size = std::min(text.size(), capacity);
  std::copy_n(text.begin(), size, data);
  return size;
}
