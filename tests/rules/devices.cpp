// Two devices.
#include "cases.h"

struct On {
    explicit On(int device)
    {
        DO(cudaSetDevice(device));
    }
    ~On()
    {
        DO(cudaDeviceSynchronize());
        DO(cudaSetDevice(0));
    }
};

ERROR(peers_block_is_smaller, "out-of-bounds", "512 bytes past|on device 1")
{
    Device from(KiB);
    On second(1);
    Device to(bug ? 512 : KiB);
    AT(cudaMemcpyPeer(to, 1, from, 0, KiB));
}

ERROR(other_device_synchronised, "stream-race", "on device 0")
{
    Device from(KiB);
    Stream first;
    DO(cudaMemsetAsync(from, 0, KiB, first));
    if (!bug)
        DO(cudaDeviceSynchronize());
    On second(1);
    Device to(KiB);
    Stream s;
    DO(cudaDeviceSynchronize());
    AT(cudaMemcpyPeerAsync(to, 1, from, 0, KiB, s));
}

QUIET(event_crosses_devices)
{
    Device from(KiB);
    Stream first;
    Event filled;
    DO(cudaMemsetAsync(from, 0, KiB, first));
    DO(cudaEventRecord(filled, first));
    On second(1);
    Device to(KiB);
    Stream s;
    DO(cudaStreamWaitEvent(s, filled));
    DO(cudaMemcpyAsync(to, from, KiB, ANY, s));
}

QUIET(blocking_copy_between_devices_waits_for_both)
{
    Device from(KiB);
    DO(cudaMemset(from, 0, KiB));
    On second(1);
    Device to(KiB);
    DO(cudaMemcpy(to, from, KiB, D2D));
    DO(cudaSetDevice(0));
    DO(cudaMemcpy(host, to, KiB, D2H));
}

QUIET(reset_of_one_device_spares_the_other)
{
    Device kept(KiB);
    {
        On second(1);
        DO(cudaMemset(Device(KiB), 0, KiB));
        DO(cudaDeviceReset());
    }
    DO(cudaMemset(kept, 0, KiB));
}
