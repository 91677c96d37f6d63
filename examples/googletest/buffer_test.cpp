// Per-test checks in GoogleTest. Buffer.Leaks fails under cuwarden, on purpose.
//
//     nvcc -g -cudart shared buffer_test.cpp -lgtest -o buffer_test
//     cuwarden run -- ./buffer_test
#include <cuda_runtime_api.h>

#include "leak_listener.h"

class Buffer : public testing::Test
{
  protected:
    void SetUp() override
    {
        ASSERT_EQ(cudaMalloc(&data, size), cudaSuccess);
    }

    void TearDown() override
    {
        EXPECT_EQ(cudaFree(data), cudaSuccess);
    }

    static constexpr size_t size = 4096;
    void *data = nullptr;
};

TEST_F(Buffer, ReadsBackItsFill)
{
    char first = 0;
    ASSERT_EQ(cudaMemset(data, 7, size), cudaSuccess);
    ASSERT_EQ(cudaMemcpy(&first, data, 1, cudaMemcpyDeviceToHost), cudaSuccess);
    EXPECT_EQ(first, 7);
}

TEST_F(Buffer, ClearsInPlace)
{
    cuwarden::scope scope("clear", CUWARDEN_NO_COPIES | CUWARDEN_NO_ALLOCATIONS);
    EXPECT_EQ(cudaMemset(data, 0, size), cudaSuccess);
    EXPECT_EQ(scope.end(), 0);
}

TEST_F(Buffer, RefusesAFillThatIsTooLong)
{
    cuwarden::scope scope("too long");
    scope.expect("out-of-bounds");
    EXPECT_EQ(cudaMemset(data, 0, size + 1), cudaErrorInvalidValue);
    EXPECT_EQ(scope.end(), 0);
}

TEST_F(Buffer, Leaks)
{
    void *scratch = nullptr;
    EXPECT_EQ(cudaMalloc(&scratch, size), cudaSuccess);
}

int main(int argc, char **argv)
{
    testing::InitGoogleTest(&argc, argv);
    testing::UnitTest::GetInstance()->listeners().Append(new LeakListener);
    return RUN_ALL_TESTS();
}
