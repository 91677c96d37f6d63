#include <cuwarden/cuwarden.h>

int main(void)
{
    return 0;
}
