#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "platform/cpu_limits.h"
#include "support.h"
#include "threads/team.h"
#include "threads/thread_pool.h"

namespace raggedrnn::test {
namespace {

/// A call large enough to be shared among threads.
class Threaded : public testing::Test {
 protected:
  Floats run(const Threads& threads) const { return output_of(gru_, x_, lengths_, threads); }

  std::mt19937 random_{1};
  RandomCell first_{random_, 64, 32, Reset::before};
  RandomCell second_{random_, 64, 48, Reset::after};
  Gru gru_{{{first_.view(), first_.view()}, {second_.view()}}};
  std::vector<Index> lengths_{90, 3, 60, 0, 47, 100, 20};
  Floats x_ = uniform(random_, Index{320} * 64);
  Floats expected_ = run({1});
};

TEST_F(Threaded, AnyCountGivesTheSameBits) {
  for (const int count : {2, 3, 8}) EXPECT_EQ(run({count}), expected_);
}

TEST_F(Threaded, AHostsExecutorMayRunTasksInAnyOrderAndStartOtherCalls) {
  struct Backwards : Executor {
    void run(int count, const std::function<void(int)>& task) override {
      for (int i = count - 1; i >= 0; --i, ++tasks) {
        task(i);
        between_tasks();
      }
    }
    std::function<void()> between_tasks;
    int tasks = 0;
  } executor;
  executor.between_tasks = [&] { output_of(gru_, Floats(x_.size()), lengths_, {1}); };
  EXPECT_EQ(run({4, &executor}), expected_);
  EXPECT_GE(executor.tasks, 8);
}

TEST_F(Threaded, CallersShareAModelOverManyShapes) {
  const auto first_rows = [&](Index rows, int threads) {
    const std::vector lengths{rows / 2, rows - rows / 2};
    return output_of(gru_, Floats(x_.begin(), x_.begin() + rows * 64), lengths, {threads});
  };
  // The last is large enough for the pool.
  const std::vector<Index> shapes{0, 1, 2, 3, 1, 2, 1, 0, 2, 1, 5, 1, 2, 0, 1, 3, 1, 2, 1, 90};
  std::vector<Floats> serial(shapes.size());
  std::ranges::transform(shapes, serial.begin(), [&](Index rows) { return first_rows(rows, 1); });

  std::vector<std::thread> callers(6);
  for (std::size_t first = 0; std::thread& caller : callers) {
    caller = std::thread([&, first = first++] {
      for (std::size_t call = first; call < first + 1000; ++call) {
        ASSERT_EQ(first_rows(shapes[call % shapes.size()], 2), serial[call % shapes.size()]);
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
}

TEST_F(Threaded, AForkedChildWorksEvenIfACallWasUnderWay) {
  std::atomic<bool> stop = false;
  std::thread busy([&] {
    while (!stop) run({2});
  });
  for (int i = 0; i < 10; ++i) expect_in_a_forked_child([&] { return run({2}) == expected_; });
  stop = true;
  busy.join();
}

TEST(Team, PlansForOneThreadWhileAnotherCallHasThePool) {
  const auto members_of = [](detail::Team& team) { return team.members_for(1000, 1); };
  {
    detail::Team first({4}), second({4});
    EXPECT_EQ(members_of(first), 4);
    EXPECT_EQ(members_of(second), 1);
    EXPECT_EQ(members_of(first), 4);
  }
  detail::Team small({4}), later({4});
  EXPECT_EQ(small.members_for(1, 1), 1);
  EXPECT_EQ(members_of(later), 4);
}

TEST(Team, LeavesACpuToEachOtherLongCall) {
  detail::Team alone({1}), other({kMaxThreads});
  EXPECT_EQ(alone.members_for(kMaxThreads, 1), 1);
  EXPECT_EQ(other.members_for(kMaxThreads, 1), std::max(detail::usable_cpus() - 1, 1));
}

TEST(Team, AForkedChildHasThePoolThatItsParentHadReserved) {
  detail::Team parent({2});
  EXPECT_EQ(parent.members_for(2, 1), 2);
  expect_in_a_forked_child([] { return detail::Team({2}).members_for(2, 1) == 2; });
}

TEST(ThreadPool, RunsEachTaskOnceWhetherItsWorkersSpinOrSleep) {
  for (int round = 0; round < 2000; ++round) {
    std::vector<int> runs(1 + round % 5);
    detail::Interruption interruption;
    detail::run_on_pool(
        static_cast<int>(runs.size()), [&](int task) { ++runs[task]; }, interruption);
    ASSERT_EQ(runs, std::vector<int>(runs.size(), 1));
    if (round % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

std::optional<int> quota_with(std::initializer_list<std::pair<const char*, const char*>> files) {
  const auto root = std::filesystem::path(testing::TempDir()) /
                    ("cgroup" + std::to_string(std::random_device()()));
  for (const auto& [name, text] : files) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const auto quota = detail::cgroup_cpu_quota(root);
  remove_all(root);
  return quota;
}

TEST(CgroupQuota, IsTheTightestAmongAncestorsInEitherVersion) {
  EXPECT_EQ(quota_with({}), std::nullopt);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}),
            std::nullopt);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/pod/app\n"},
                        {"sys/fs/cgroup/pod/cpu.max", "150000 100000\n"},
                        {"sys/fs/cgroup/pod/app/cpu.max", "800000 100000\n"}}),
            2);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            1);
}

}  // namespace
}  // namespace raggedrnn::test
