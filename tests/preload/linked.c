void acquire(void);

int main(void)
{
    acquire();
    return 0;
}
