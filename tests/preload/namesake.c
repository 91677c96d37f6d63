/* Not CUDA, though it has a function of that name. */
int cuInit(unsigned flags)
{
    return 42 + (int)flags;
}
