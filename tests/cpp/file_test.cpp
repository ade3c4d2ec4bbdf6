// Model files, and the C interface on them.
#include <filesystem>
#include <fstream>

#include "raggedrnn/c_api.h"
#include "support.h"

namespace raggedrnn::test {
namespace {

namespace fs = std::filesystem;

class ModelFile : public testing::Test {
 protected:
  void SetUp() override { create_directories(folder_); }
  void TearDown() override { remove_all(folder_); }

  std::mt19937 random_{1};
  RandomLstm first_{random_, 2, 3, 2};
  RandomCell second_{random_, 2, 3, Reset::before};
  Floats head_ = uniform(random_, 6), skip_ = uniform(random_, 4), state_ = uniform(random_, 8);
  Rnn net_{{{first_.view()}, {second_.view()}, {Dense{{head_.data(), {3, 2}, {1, 3}}}}},
           {.skip = ConstView(skip_.data(), {2, 2}),
            .initial_state = ConstView(state_.data(), {8}),
            .sample_rate = 48000}};
  Floats x_ = uniform(random_, 200);
  Floats y_ = output_of(net_, x_, std::vector<Index>{50, 50});
  fs::path folder_ =
      fs::path(testing::TempDir()) / ("rrnn" + std::to_string(std::random_device()()));
};

TEST_F(ModelFile, ComesBackFromAPathAndFromBytes) {
  net_.save(folder_ / "a.rrnn");
  net_.save(folder_ / "a.rrnn");
  for (const Rnn& twin : {load(folder_ / "a.rrnn"), load(net_.to_bytes())}) {
    EXPECT_EQ(output_of(twin, x_, std::vector<Index>{50, 50}), y_);
    EXPECT_EQ(twin.to_bytes(), net_.to_bytes());
  }
  EXPECT_EQ(load(net_.to_bytes(), {Precision::int8}).precision(), Precision::int8);
  EXPECT_THROW(load(folder_ / "absent.rrnn"), std::runtime_error);
}

TEST_F(ModelFile, AFailedSaveLeavesWhatWasThere) {
  const fs::path path = folder_ / "a.rrnn";
  std::ofstream(path) << "old";
  EXPECT_REFUSED(Rnn({{second_.view()}}, {.keeps_plain_weights = false}).save(path),
                 "cannot be saved");
  permissions(path, fs::perms::owner_read);
  EXPECT_THROW(net_.save(path), std::runtime_error);
  permissions(path, fs::perms::owner_all);
  EXPECT_THROW(net_.save(folder_), std::runtime_error);
  EXPECT_THROW(net_.save(folder_ / "absent" / "a.rrnn"), std::runtime_error);
  EXPECT_EQ(file_size(path), 3U);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}

TEST_F(ModelFile, EveryTruncationAndEveryChangeOfAByteIsRefused) {
  std::vector<std::byte> file = Rnn({{Dense{{head_.data(), {1, 2}}}}}).to_bytes();
  for (std::size_t i = 0; i < file.size(); ++i) {
    EXPECT_REFUSED(load(std::span(file).first(i)), "truncated");
    for (int change = 1; change < 256; ++change) {
      file[i] ^= static_cast<std::byte>(change);
      ASSERT_THROW(load(file), std::invalid_argument);
      file[i] ^= static_cast<std::byte>(change);
    }
  }
}

TEST_F(ModelFile, CGivesTheSameBitsInBatchesAndStreams) {
  const std::vector<std::byte> file = net_.to_bytes();
  raggedrnn_model* model = nullptr;
  ASSERT_EQ(raggedrnn_model_load(file.data(), file.size(), &model), RAGGEDRNN_OK);
  EXPECT_EQ(raggedrnn_model_input_size(model), 2U);
  EXPECT_EQ(raggedrnn_model_output_size(model), 2U);
  EXPECT_EQ(raggedrnn_model_state_size(model), 8U);
  EXPECT_EQ(raggedrnn_model_sample_rate(model), 48000);

  const std::size_t lengths[] = {50, 50, 0};
  Floats y(200), states(24);
  EXPECT_EQ(raggedrnn_model_run(model, x_.data(), lengths, 3, y.data(), nullptr, states.data(), 0),
            0);
  EXPECT_EQ(y, y_);
  EXPECT_EQ(Floats(states.begin() + 16, states.end()), state_);

  raggedrnn_stream* stream = nullptr;
  ASSERT_EQ(raggedrnn_stream_create(model, 2, &stream), RAGGEDRNN_OK);
  raggedrnn_model_free(model);
  for (int round = 0; round < 2; ++round) {
    y = x_;
    EXPECT_EQ(raggedrnn_stream_process(stream, nullptr, nullptr, 0), RAGGEDRNN_OK);
    EXPECT_EQ(raggedrnn_stream_process(stream, y.data(), y.data(), 50), RAGGEDRNN_OK);
    EXPECT_EQ(y, y_);
    EXPECT_EQ(raggedrnn_stream_reset(stream), RAGGEDRNN_OK);
  }
  raggedrnn_stream_free(stream);
}

TEST_F(ModelFile, CReportsFaultsAsCodes) {
  raggedrnn_model* model = nullptr;
  raggedrnn_stream* stream = nullptr;
  expect_c_refusal(raggedrnn_model_load("{}", 2, &model), "not an .rrnn file");
  expect_c_refusal(raggedrnn_model_load(nullptr, 2, &model), "bytes");
  expect_c_refusal(raggedrnn_model_load_file("a", nullptr), "model");
  expect_c_refusal(raggedrnn_stream_create(nullptr, 1, &stream), "model");
  expect_c_refusal(raggedrnn_stream_reset(nullptr), "stream");
  EXPECT_EQ(raggedrnn_model_load_file("absent.rrnn", &model), RAGGEDRNN_FAILED);

  net_.save(folder_ / "a.rrnn");
  ASSERT_EQ(raggedrnn_model_load_file((folder_ / "a.rrnn").string().c_str(), &model), RAGGEDRNN_OK);
  const std::size_t lengths[] = {1, SIZE_MAX};
  const bool fits_an_index = sizeof(std::size_t) < sizeof(Index);
  expect_c_refusal(
      raggedrnn_model_run(model, x_.data(), lengths, 2, y_.data(), nullptr, nullptr, 1),
      fits_an_index ? "too large to address" : "lengths");
  expect_c_refusal(raggedrnn_stream_create(model, 0, &stream), "batch");
  ASSERT_EQ(raggedrnn_stream_create(model, 1, &stream), RAGGEDRNN_OK);
  expect_c_refusal(raggedrnn_stream_process(stream, nullptr, y_.data(), 1), "x");
  expect_c_refusal(raggedrnn_stream_process(stream, x_.data(), y_.data(), SIZE_MAX),
                   fits_an_index ? "too large to address" : "steps");
  raggedrnn_stream_free(stream);
  raggedrnn_model_free(model);
}

}  // namespace
}  // namespace raggedrnn::test
