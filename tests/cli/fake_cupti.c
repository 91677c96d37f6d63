/* A CUPTI that only tells its version. */
int cuptiGetVersion(unsigned *version)
{
#ifdef OLD
    *version = 26;
#else
    *version = 990000;
#endif
    return 0;
}

int cuptiSubscribe(void)
{
    return 1;
}
