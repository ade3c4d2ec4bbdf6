// The loaders, metadata and the C interface treat a stack and a program alike.
#include <memory>

#include "raggedrnn/c_api.h"
#include "random_graphs.h"
#include "support.h"

namespace raggedrnn::test {
namespace {

using File = std::vector<std::byte>;
using CModel = std::unique_ptr<raggedrnn_model, decltype(&raggedrnn_model_free)>;
using CStream = std::unique_ptr<raggedrnn_stream, decltype(&raggedrnn_stream_free)>;

CModel c_model_of(const File& file, const raggedrnn_load_options* options = nullptr) {
  raggedrnn_model* model = nullptr;
  EXPECT_EQ(raggedrnn_model_load_with_options(file.data(), file.size(), options, &model),
            RAGGEDRNN_OK);
  return {model, raggedrnn_model_free};
}

CStream c_stream_of(const CModel& model, std::size_t batch, int threads = 1) {
  raggedrnn_stream* stream = nullptr;
  EXPECT_EQ(raggedrnn_stream_create_with_threads(model.get(), batch, threads, &stream),
            RAGGEDRNN_OK);
  return {stream, raggedrnn_stream_free};
}

class BothKinds : public testing::Test {
 protected:
  std::mt19937 random_{1};
  Metadata metadata_{{"author", "Zo\xC3\xAB"}, {"empty", ""}};
  File program_ = file_of(heavy_graph(random_), metadata_);
  RandomLstm cell_{random_, 70, 37, 0};
  File stack_ = Rnn({{cell_.view()}}, {.metadata = &metadata_}).to_bytes();
};

TEST_F(BothKinds, EachLoaderPointsToTheOther) {
  EXPECT_REFUSED(load(program_), "use load_program");
  EXPECT_REFUSED(load_program(stack_), "use load");
  EXPECT_REFUSED(load_program(program_, {static_cast<Precision>(9)}), "precision");
  EXPECT_REFUSED(load_program(program_, {.isa = "none"}), "isa");
}

TEST_F(BothKinds, OnlyMetadataGivesAStackVersion2) {
  const Metadata none, broken{{"key", std::string("a\0b", 3)}};
  EXPECT_EQ(Rnn({{cell_.view()}}, {.metadata = &none}).to_bytes()[8], std::byte{1});
  EXPECT_EQ(stack_[8], std::byte{2});
  EXPECT_EQ(load(stack_).metadata(), metadata_);
  EXPECT_EQ(load(stack_).to_bytes(), stack_);
  EXPECT_EQ(load_program(program_).metadata(), metadata_);
  EXPECT_REFUSED(Rnn({{cell_.view()}}, {.metadata = &broken}), "null character");
}

TEST_F(BothKinds, CDescribesThem) {
  const CModel program = c_model_of(program_), stack = c_model_of(stack_);
  for (const raggedrnn_model* model : {program.get(), stack.get()}) {
    EXPECT_STREQ(raggedrnn_model_metadata(model, "author"), "Zo\xC3\xAB");
    EXPECT_STREQ(raggedrnn_model_metadata(model, "empty"), "");
    EXPECT_EQ(raggedrnn_model_metadata(model, "absent"), nullptr);
    EXPECT_EQ(raggedrnn_model_metadata(model, nullptr), nullptr);
    EXPECT_STREQ(raggedrnn_model_metadata_key(model, 1), "empty");
    EXPECT_EQ(raggedrnn_model_metadata_key(model, 2), nullptr);
    EXPECT_STREQ(raggedrnn_model_part(model, RAGGEDRNN_INPUTS, 0)->name, "x");
    EXPECT_EQ(raggedrnn_model_part(model, RAGGEDRNN_OUTPUTS, 0)->size, 37U);
    EXPECT_EQ(raggedrnn_model_part(model, RAGGEDRNN_OUTPUTS, 1), nullptr);
    EXPECT_EQ(raggedrnn_model_part(model, 3, 0), nullptr);
  }
  const raggedrnn_part& c = *raggedrnn_model_part(program.get(), RAGGEDRNN_STATES, 1);
  EXPECT_STREQ(c.name, "c");
  EXPECT_EQ((std::vector{c.rank, c.shape[0], c.offset, c.size}),
            (std::vector<std::size_t>{1, 134, 134, 134}));
  EXPECT_EQ(raggedrnn_model_state_size(program.get()), 268U);
  EXPECT_EQ(raggedrnn_model_sample_rate(program.get()), 16000);
  EXPECT_EQ(raggedrnn_model_delay(program.get()), 7U);
  EXPECT_EQ(raggedrnn_model_delay(stack.get()) + raggedrnn_model_delay(nullptr), 0U);
  EXPECT_EQ(raggedrnn_model_part(nullptr, 0, 0), nullptr);
}

TEST_F(BothKinds, CGivesTheBitsOfCpp) {
  const auto compare = [&](const File& file, const auto& own,
                           const raggedrnn_load_options& options) {
    const Index inputs = own.input_size(), outputs = own.output_size(), states = own.state_size();
    const Floats x = uniform(random_, 4 * inputs);
    Floats wanted(4 * outputs), y = wanted, wanted_states(2 * states), state(states);
    own.run({x.data(), {2, 2, inputs}}, {}, {wanted.data(), {2, 2, outputs}},
            {.final_state = View(wanted_states.data(), {2, states})});

    CModel model = c_model_of(file, &options);
    const std::size_t lengths[] = {2, 2}, slots[] = {4, 1};
    EXPECT_EQ(raggedrnn_model_run(model.get(), x.data(), lengths, 2, y.data(), nullptr, nullptr, 0),
              0);
    EXPECT_EQ(y, wanted);
    const CStream stream = c_stream_of(model, 5, 2);
    model.reset();
    for (int round = 0; round < 2; ++round) {
      y.assign(y.size(), 0);
      EXPECT_EQ(raggedrnn_stream_process_slots(stream.get(), slots, 2, x.data(), y.data(), 2), 0);
      EXPECT_EQ(y, wanted);
      EXPECT_EQ(raggedrnn_stream_get_state(stream.get(), 1, state.data()), 0);
      EXPECT_EQ(state, Floats(wanted_states.begin() + states, wanted_states.end()));
      EXPECT_EQ(raggedrnn_stream_get_state(stream.get(), 0, state.data()), 0);
      EXPECT_EQ(raggedrnn_stream_set_state(stream.get(), 1, state.data()), 0);
      EXPECT_EQ(raggedrnn_stream_reset_slot(stream.get(), 4), 0);
    }
  };
  compare(program_, load_program(program_), {});
  compare(program_, load_program(program_, {Precision::int8}), {"int8", nullptr});
  const std::string least(isas().back());
  compare(program_, load_program(program_, {.isa = least}), {nullptr, least.c_str()});
  compare(stack_, load(stack_, {Precision::bf16, least}), {"bf16", least.c_str()});
}

TEST_F(BothKinds, CRefusesBadArguments) {
  for (const File* file : {&program_, &stack_}) {
    raggedrnn_model* none = nullptr;
    for (const auto& [options, cause] :
         {std::pair(raggedrnn_load_options{"f16", nullptr}, "got 'f16'"),
          std::pair(raggedrnn_load_options{nullptr, "mmx"}, "mmx")}) {
      expect_c_refusal(
          raggedrnn_model_load_with_options(file->data(), file->size(), &options, &none), cause);
    }
    const CModel model = c_model_of(*file);
    raggedrnn_stream* refused = nullptr;
    expect_c_refusal(raggedrnn_stream_create_with_threads(model.get(), 1, -1, &refused), "threads");
    const CStream own = c_stream_of(model, 2);
    raggedrnn_stream* const stream = own.get();
    Floats x(1000), y(1000);
    const std::size_t slots[] = {1, 1, 2, SIZE_MAX};
    const auto process = [&](const std::size_t* list, std::size_t count) {
      return raggedrnn_stream_process_slots(stream, list, count, x.data(), y.data(), 1);
    };
    expect_c_refusal(process(slots, 2), "twice");
    expect_c_refusal(process(slots, 3), "count: expected at most 2");
    expect_c_refusal(process(slots + 2, 1), "slots: expected 0 to 1");
    expect_c_refusal(process(slots + 3, 1), "slots");
    expect_c_refusal(process(nullptr, 1), "slots");
    expect_c_refusal(raggedrnn_stream_process_slots(stream, slots, 1, x.data(), &x[1], 1),
                     "overlaps");
    EXPECT_EQ(raggedrnn_stream_process_slots(stream, nullptr, 0, nullptr, nullptr, 5),
              RAGGEDRNN_OK);
    EXPECT_EQ(raggedrnn_stream_process(stream, nullptr, nullptr, 0), RAGGEDRNN_OK);
    expect_c_refusal(raggedrnn_stream_get_state(stream, 2, y.data()), "slot");
    expect_c_refusal(raggedrnn_stream_get_state(stream, 0, nullptr), "state");
    expect_c_refusal(raggedrnn_stream_set_state(nullptr, 0, x.data()), "stream");
    expect_c_refusal(raggedrnn_stream_reset_slot(stream, SIZE_MAX), "slot");
  }
}

}  // namespace
}  // namespace raggedrnn::test
