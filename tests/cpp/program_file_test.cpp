// The files of programs under damage, and the lists in them.
#include <climits>

#include "file/runs.h"
#include "random_graphs.h"
#include "support.h"

namespace raggedrnn::test {
namespace {

TEST(ProgramFile, AnyChangeWithItsChecksumRepairedIsRefusedOrRuns) {
  std::mt19937 random(1);
  int ran = 0;
  for (int number = 0; number < 15; ++number) {
    const detail::Body whole = detail::unseal(file_of(random_graph(random)));
    for (int change = 0; change < 20; ++change) {
      detail::Body body = whole;
      body.bytes[body.bytes.size() - 1 -
                 random() % std::min<std::size_t>(body.bytes.size(), 2000)] ^=
          static_cast<std::byte>(1 << random() % 8);
      std::optional<Program> program;
      refusal([&] { program = load_program(detail::seal(body)); });
      if (!program) continue;
      Floats x(program->input_size()), y(program->output_size());
      program->run({x.data(), {1, std::ssize(x)}}, {}, {y.data(), {1, std::ssize(y)}});
      ++ran;
    }
    detail::Body cut = whole;
    cut.bytes.resize(random() % cut.bytes.size());
    EXPECT_REFUSED(load_program(detail::seal(cut)), "run past its end");
  }
  EXPECT_GT(ran, 30);
  EXPECT_LT(ran, 270);
}

TEST(Runs, HoldAnyListAndAViewInOneForEachAxis) {
  const auto bytes_of = [](const detail::graph::Elements& elements) {
    detail::FieldWriter writer;
    detail::write_runs(writer, elements);
    detail::StoredArrays arrays;
    detail::FieldReader reader(writer.bytes, arrays);
    EXPECT_EQ(detail::read_runs(reader, std::ssize(elements)), elements);
    reader.finish();
    return writer.bytes.size();
  };
  bytes_of({});
  bytes_of({INT_MIN, INT_MAX, -1, 0, INT_MAX, INT_MIN, 5, 5, 5});
  detail::graph::Elements view;
  for (int i = 0; i < 7 * 30 * 11; ++i)
    view.push_back(1000 + i / 330 - i / 11 % 30 * 7 + i % 11 * 210);
  EXPECT_LE(bytes_of(view), 20U);
}

}  // namespace
}  // namespace raggedrnn::test
