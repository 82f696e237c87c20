// Work whose samples stay at one address, as those of a wait do.
using System.Security.Cryptography;

namespace Depot;

static class Busy
{
    const int Slots = 1 << 24;
    static readonly int[] Next = [.. Enumerable.Range(0, Slots).Select(slot => (int)((slot * 1664525L + 1013904223) % Slots))];
    static readonly byte[] Manifest = new byte[1 << 20];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int ChasePointers()
    {
        using var _ = Truth.Cpu("Depot.Busy.ChasePointers");
        int slot = 0;
        for (int step = 0; step < 150_000; step++) slot = Next[slot];
        return slot;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Hash()
    {
        using var _ = Truth.Cpu("Depot.Busy.Hash");
        for (int round = 0; round < 30; round++) SHA256.HashData(Manifest);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Allocate()
    {
        using var _ = Truth.Cpu("Depot.Busy.Allocate");
        for (int round = 0; round < 100; round++) GC.KeepAlive(new byte[1_000_000]);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int TakeFreeLock()
    {
        using var _ = Truth.Cpu("Depot.Busy.TakeFreeLock");
        var (gate, count) = (new object(), 0);
        for (int round = 0; round < 1_500_000; round++) lock (gate) count++;
        return count;
    }
}

interface ITariff
{
    ulong Rate();
}

sealed class Tariff : ITariff
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    ulong ITariff.Rate()
    {
        using var _ = Truth.Cpu("Depot.Tariff.Rate");
        ulong rate = 3;
        for (int i = 0; i < 9_000_000; i++) rate = (rate ^ rate >> 29) * 0x9E3779B97F4A7C15 + 1;
        return rate;
    }
}
