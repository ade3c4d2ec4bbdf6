#include "tagging/lexicon.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "platform/float_mode.h"

namespace raggedrnn::detail {
namespace {

bool is_ascii_alphanumeric(char32_t c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

}  // namespace

void Lexicon::add(std::u32string_view phrase, std::int32_t value) {
  std::uint32_t node = 0;
  for (const char32_t character : phrase) {
    const auto [child, is_new] = children_.try_emplace(edge(node, character), values_.size());
    if (is_new) values_.push_back(kAbsent);
    node = child->second;
  }
  values_[node] = value;
}

std::int32_t Lexicon::find(std::u32string_view phrase) const {
  std::int32_t found = kAbsent;
  for_each_prefix(phrase, [&](Index length, std::int32_t value) {
    if (length == std::ssize(phrase)) found = value;
  });
  return found;
}

Tokenizer::Tokenizer(Texts phrases, double total, Texts words, std::span<const std::int32_t> rows) {
  const PlainArithmetic mode;
  log_total_ = std::log(total);
  for (Index n = 0; n < phrases.count(); ++n) phrases_.add(phrases[n], 0);
  for (Index n = 0; n < words.count(); ++n) words_.add(words[n], rows[n]);
}

/// The cut is the one with the best sum of log(length / total) over its pieces: LAC's models were
/// trained with a phrase's length where its count would be expected. The longer piece wins a tie.
void Tokenizer::join(Texts sentences, std::span<std::int32_t> rows) const {
  const PlainArithmetic mode;
  struct Rest {
    double score;
    Index first_length;
  };
  std::vector<Rest> best;
  for (Index n = 0; n < sentences.count(); ++n) {
    const std::u32string_view text = sentences[n];
    const Index size = std::ssize(text);
    best.assign(size + 1, {});
    for (Index at = size - 1; at >= 0; --at) {
      best[at] = {best[at + 1].score - log_total_, 1};
      phrases_.for_each_prefix(text.substr(at), [&](Index length, std::int32_t /*value*/) {
        const double score =
            std::log(static_cast<double>(length)) - log_total_ + best[at + length].score;
        if (score >= best[at].score) best[at] = {score, length};
      });
    }
    // Single letters and digits that follow each other are one piece.
    const auto is_letter = [&](Index at) {
      return best[at].first_length == 1 && is_ascii_alphanumeric(text[at]);
    };
    for (Index at = 0, length = 0; at < size; at += length) {
      length = best[at].first_length;
      while (is_letter(at) && is_letter(at + length)) ++length;
      const std::int32_t row = length > 1 ? words_.find(text.substr(at, length)) : Lexicon::kAbsent;
      if (row == Lexicon::kAbsent) continue;
      const auto token = rows.subspan(sentences.offsets[n] + at, length);
      std::ranges::fill(token, Lexicon::kAbsent);
      token.front() = row;
    }
  }
}

void Customization::add(std::u32string_view phrase, std::vector<Piece> pieces) {
  entries_.push_back(std::move(pieces));
  phrases_.add(phrase, static_cast<std::int32_t>(entries_.size() - 1));
}

void Customization::apply(Texts sentences, std::span<std::int32_t> labels,
                          std::span<bool> begins) const {
  for (Index n = 0; n < sentences.count(); ++n) {
    const Index end = sentences.offsets[n + 1];
    Index covered = 0;
    for (Index start = sentences.offsets[n]; start < end; ++start) {
      phrases_.for_each_prefix(
          sentences.joined.substr(start, end - start), [&](Index length, std::int32_t entry) {
            if (start + length <= covered) return;
            covered = start + length;
            std::ranges::fill(begins.subspan(start, length), false);
            begins[start] = true;
            for (Index at = start; const Piece& piece : entries_[entry]) {
              if (piece.label != Lexicon::kAbsent)
                std::ranges::fill(labels.subspan(at, start + piece.end - at), piece.label);
              at = start + piece.end;
              if (at < end) begins[at] = true;
            }
          });
    }
  }
}

}  // namespace raggedrnn::detail
