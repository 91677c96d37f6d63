// Fails each test that leaks CUDA memory, when the tests run under cuwarden.
#pragma once

#include <cuwarden/cuwarden.h>
#include <gtest/gtest.h>
#include <string>

class LeakListener : public testing::EmptyTestEventListener
{
    // These two enclose the test's fixture as well.
    void OnTestStart(const testing::TestInfo &test) override
    {
        std::string name = std::string(test.test_suite_name()) + "." + test.name();
        scope_ = cuwarden_begin(name.c_str(), CUWARDEN_NO_LEAKS);
    }

    void OnTestEnd(const testing::TestInfo &) override
    {
        EXPECT_EQ(cuwarden_end(scope_), 0) << "The test leaks CUDA memory; see cuwarden's finding.";
    }

    cuwarden_scope scope_ = 0;
};
