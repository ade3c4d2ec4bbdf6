// Dictionaries of phrases, and the two ways in which LAC finds them in a text.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// Texts end to end: number n is from offsets[n] to offsets[n + 1].
struct Texts {
  std::u32string_view joined;
  std::span<const Index> offsets;

  Index count() const noexcept { return std::ssize(offsets) - 1; }
  std::u32string_view operator[](Index n) const {
    return joined.substr(offsets[n], offsets[n + 1] - offsets[n]);
  }
};

/// A prefix tree from phrases to numbers.
class Lexicon {
 public:
  static constexpr std::int32_t kAbsent = -1;

  /// A later value replaces an earlier one.
  void add(std::u32string_view phrase, std::int32_t value);

  /// Calls visit(length, value) for each phrase that the text starts with, from the shortest.
  void for_each_prefix(std::u32string_view text, auto visit) const {
    std::uint32_t node = 0;
    for (Index length = 1; const char32_t character : text) {
      const auto child = children_.find(edge(node, character));
      if (child == children_.end()) return;
      node = child->second;
      if (values_[node] != kAbsent) visit(length, values_[node]);
      ++length;
    }
  }

  std::int32_t find(std::u32string_view phrase) const;

 private:
  static std::uint64_t edge(std::uint32_t node, char32_t character) noexcept {
    return std::uint64_t{node} << 32 | character;
  }

  std::unordered_map<std::uint64_t, std::uint32_t> children_;
  std::vector<std::int32_t> values_{kAbsent};
};

/// LAC's first cut of a text into the tokens that its network reads.
class Tokenizer {
 public:
  /// `total` is the sum of the counts in the file of `phrases`. The network has a row for each of
  /// the `words`.
  Tokenizer(Texts phrases, double total, Texts words, std::span<const std::int32_t> rows);

  /// Takes the row of each character. Where a token has several, the first gets the token's row and
  /// the others kAbsent.
  void join(Texts sentences, std::span<std::int32_t> rows) const;

 private:
  Lexicon phrases_;
  Lexicon words_;
  double log_total_;
};

/// A user's phrases, each cut into pieces that become words.
class Customization {
 public:
  struct Piece {
    Index end;           ///< Within the phrase.
    std::int32_t label;  ///< kAbsent keeps the network's.
  };

  void add(std::u32string_view phrase, std::vector<Piece> pieces);

  /// Changes each character's label, and whether it begins a word. A phrase counts if it ends after
  /// the last one that did, even where they overlap.
  void apply(Texts sentences, std::span<std::int32_t> labels, std::span<bool> begins) const;

 private:
  Lexicon phrases_;
  std::vector<std::vector<Piece>> entries_;
};

}  // namespace raggedrnn::detail
