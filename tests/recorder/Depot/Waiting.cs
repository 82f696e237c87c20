// Waits that lose their frames once the JIT has optimised the caller, or that never had any.
using System.Collections.Concurrent;
using System.Net.Sockets;
using System.Runtime.InteropServices;

namespace Depot;

static class Waiting
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void ForSignal()
    {
        using var signal = new AutoResetEvent(false);
        using var _ = Truth.Blocked("Depot.Waiting.ForSignal");
        for (int turn = 0; turn < 10; turn++) signal.WaitOne(3);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void ForPulse()
    {
        var gate = new object();
        using var _ = Truth.Blocked("Depot.Waiting.ForPulse");
        lock (gate) Monitor.Wait(gate, 30);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void ForThread()
    {
        var thread = new Thread(() => Thread.Sleep(30));
        using var _ = Truth.Blocked("Depot.Waiting.ForThread");
        thread.Start();
        thread.Join();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void ForSocket()
    {
        using var client = new TcpClient("127.0.0.1", Recording.Downstream.BaseAddress!.Port);
        client.GetStream().Write("GET /wait/30 HTTP/1.0\r\n\r\n"u8);
        using var _ = Truth.Blocked("Depot.Waiting.ForSocket");
        client.GetStream().ReadExactly(new byte[1]);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int InNativeCode()
    {
        using var _ = Truth.Blocked("Depot.Waiting.InNativeCode");
        return usleep(30_000);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int ForParcel()
    {
        var parcels = new BlockingCollection<int>();
        new CancellationTokenSource(30).Token.Register(() => parcels.Add(1));
        using var _ = Truth.Blocked("Depot.Waiting.ForParcel");
        return parcels.Take();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void ForCarrier()
    {
        using var _ = Truth.Blocked("Depot.Waiting.ForCarrier");
        Recording.Downstream.Send(new HttpRequestMessage(HttpMethod.Get, "wait/30")).Dispose();
    }

    [DllImport("libc")]
    static extern int usleep(int microseconds);
}
