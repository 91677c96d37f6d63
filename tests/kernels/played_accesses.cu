// What is made of a played twin's misses.
#include "played.h"

SCENARIO(overrun)
{
    Array<int> block(32, 0);
    poke(block, bug ? 3 : 0, 1);
}

// An atomic on a block's last two bytes is one on the word that holds them.
SCENARIO(narrow_atomic)
{
    Array<short> block(63, 0);
    replace_the_store("atom.global.cas.b32 %r1, [%rd7], 0, 1");
    poke((int *)block.data, bug, 1);
}

SCENARIO(narrow_sum)
{
    Array<short> block(63, 0);
    replace_the_store(bug ? "atom.global.exch.b32 %r1, [%rd7], 1" : "red.global.add.u32 [%rd7], 1");
    poke((int *)block.data, 0, 1);
}

SCENARIO(load_for_a_narrow_atomic)
{
    Array<short> block(63, 0);
    replace_the_store(bug ? "ld.global.u32 %r1, [%rd7]"
                          : "ld.global.u32 %r1, [%rd7]; atom.global.cas.b32 %r1, [%rd7], %r1, 1");
    poke((int *)block.data, 0, 1);
}

SCENARIO(load_beside_another_atomic)
{
    Array<short> block(bug ? 63 : 64, 0);
    replace_the_store(
        "ld.global.u32 %r1, [%rd7]; ld.global.u64 %rd0, [%rd4]; red.add.u32 [%rd0], 1");
    poke((int *)block.data, 0, 1);
}

SCENARIO(narrow_atomic_in_a_freed_block)
{
    char *block = device(2);
    if (bug)
        OK(cudaFree(block));
    replace_the_store("atom.global.cas.b32 %r1, [%rd7], 0, 1");
    poke((int *)block, 0, 0);
    if (!bug)
        OK(cudaFree(block));
}

// An atomic load of one byte takes two.
SCENARIO(narrow_atomic_load)
{
    Array<char> flag(1, 0);
    width = 2;
    replace_the_store(bug ? "ld.global.b16 %r1, [%rd7]" : "ld.acquire.gpu.global.b16 %r1, [%rd7]");
    poke((int *)flag.data, 0, 0);
}

static void miss_an_array(uint64_t offset, const char *access)
{
    Array<int> block(32, 0);
    std::string array =
        ".shared .align 4 .b8 s[6]; cvta.shared.u64 %rd0, s; add.s64 %rd0, %rd0, %rd6;";
    replace_the_store((array + access).c_str());
    offset_in_array = offset;
    poke(block, 0, 1);
}

SCENARIO(narrow_atomic_in_an_array)
{
    miss_an_array(bug ? 8 : 4, "atom.cas.b32 %r1, [%rd0], 0, 1");
}

// So far outside, it would have faulted. The address only had the array's among its terms.
SCENARIO(far_from_an_array)
{
    miss_an_array(bug ? 8 : 1 << 28, "st.u32 [%rd0], 1");
}

SCENARIO(fault_far_from_an_array)
{
    array_faults = bug;
    miss_an_array(1 << 28, "st.u32 [%rd0], 1");
}

SCENARIO(one_of_two_blocks)
{
    Array<int> block(bug ? 29 : 32, 0), other(32, 0);
    poke_either(block, other);
}

// Which of the two it came by would be a guess.
SCENARIO(one_of_two_halves)
{
    Array<int> block(bug ? 61 : 64, 0);
    poke_either(block + 32, block);
}

SCENARIO(one_of_two_is_freed)
{
    Array<int> live(4096, 0);
    int *other = (int *)device(4096 * sizeof(int));
    if (bug)
        OK(cudaFree(other));
    poke_either(live, other, 0);
    if (!bug)
        OK(cudaFree(other));
}

// Two blocks are indexed as one, and from the second launch on the twin has the bounds of both.
SCENARIO(one_of_two_is_biased)
{
    const int split = 4096;
    Array<int> head(split, 0), tail(split, 0);
    added_index = split - 16;
    for (int turn = 0; turn < 2; turn++) {
        misses = 0;
        poke_either(head, tail.data - split, 16);
        OK(cudaDeviceSynchronize());
        EXPECT(misses == (turn ? 0 : 16));
    }
}

SCENARIO(biased)
{
    Array<int> block(32, 0);
    poke(block.data - (1 << 28), (1 << 28) - bug, 1);
}

// Only one that also reaches its own block has strayed from it.
SCENARIO(in_a_neighbour)
{
    int *blocks[THREADS];
    for (int *&block : blocks)
        block = (int *)device(128);
    long distance = blocks[1] - blocks[0];
    poke(blocks[0], bug ? 0 : distance, bug ? distance : 1);
    for (int *block : blocks)
        OK(cudaFree(block));
}

// From its second launch on, the twin has the bounds of the block that it really works on.
SCENARIO(offset_then_overrun)
{
    Array<int> first(32, 0), second(32, 0);
    for (int turn = 0; turn < 3; turn++) {
        poke(first, second.data - first.data + (bug && turn == 2), 1);
        OK(cudaDeviceSynchronize());
    }
}

// The program's own last word equals the pattern by chance, and the mistake leaves that one out.
SCENARIO(unwritten)
{
    Array<int> block(THREADS);
    std::vector<int> values(THREADS, 7);
    values.back() = CW_POISON;
    OK(cudaMemset(block, 0, 16));
    OK(cudaMemcpy(block + 4, &values[4], 4 * (THREADS - 4 - bug), H2D));
    finds_poison = true;
    poke(block, 0, 1);
    OK(cudaMemset(block, 0, 4 * THREADS)); // too late to excuse anything
}

SCENARIO(unwritten_bytes)
{
    replace_the_store("ld.global.u8 %r0, [%rd7];\nadd.u32 %r0, %r0, 1;\nst.global.u8 [%rd7], %r0");
    width = 1;
    Array<int> block(THREADS);
    if (!bug)
        OK(cudaMemset(block, 0, 4 * THREADS));
    poke(block, 0, 1);
}

// The twin would have found the pattern, so something unseen has written these.
SCENARIO(written_unseen)
{
    replace_the_store("red.global.add.u32 [%rd7], 1");
    poke(Array<int>(THREADS), 0, 1);
}

SCENARIO(unwritten_index)
{
    Array<int> block(32, 0);
    Array<long> first(1);
    if (!bug)
        OK(cudaMemset(first, 0, sizeof(long)));
    text.insert(text.find("ld.param.u64 %rd2"), "// ");
    text.insert(text.find("mad.lo"), ".loc 1 5 0\nld.global.s64 %rd2, [%rd4];\n.loc 1 7 0\n");
    played_site = 1;
    first_in_memory = first;
    poke(block, 0, 1);
    cudaDeviceSynchronize();
}

SCENARIO(freed)
{
    int *block = (int *)device(128);
    if (bug)
        OK(cudaFree(block));
    poke(block, 0, 1);
    if (!bug)
        OK(cudaFree(block));
}

SCENARIO(null)
{
    Array<int> block(32, 0);
    poke(bug ? nullptr : block.data, 0, 1);
    cudaDeviceSynchronize();
}

static void poke_beside_a_heap(uint64_t address)
{
    text.insert(text.find(".visible"), ".extern .func (.param .b64 r) malloc(.param .b64 n);\n");
    poke((int *)address, 0, 1);
    cudaDeviceSynchronize();
}

SCENARIO(null_beside_a_heap)
{
    Array<int> block(32, 0);
    poke_beside_a_heap(bug ? 0 : (uint64_t)block.data);
}

SCENARIO(freed_beside_a_heap)
{
    char *block = device(128);
    if (bug)
        OK(cudaFree(block));
    poke_beside_a_heap((uint64_t)block);
    if (!bug)
        OK(cudaFree(block));
}

// This address could be in the heap, and the fault another access's.
SCENARIO(fault_beside_a_heap)
{
    OK(cudaFree(nullptr));
    poke_beside_a_heap(1UL << 45);
}

// The first launch teaches the twin to expect the block after its argument's.
SCENARIO(narrow_atomic_after_an_offset)
{
    Array<short> first(63, 0), second(63, 0), third(63, 0);
    replace_the_store("atom.global.cas.b32 %r1, [%rd7], 0, 1");
    poke((int *)first.data, (int *)second.data - (int *)first.data, 0);
    OK(cudaDeviceSynchronize());
    poke((int *)second.data, 0, 1);
}
