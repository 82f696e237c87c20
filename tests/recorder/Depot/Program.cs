namespace Depot;

static class Program
{
    static readonly Plant[] Plants =
    [
        new("/signal", "/signal", "Depot.Waiting.ForSignal", Cause.Blocked, "AutoResetEvent.WaitOne"),
        new("/pulse", "/pulse", "Depot.Waiting.ForPulse", Cause.Blocked, "Monitor.Wait"),
        new("/thread", "/thread", "Depot.Waiting.ForThread", Cause.Blocked, "Thread.Join"),
        new("/socket", "/socket", "Depot.Waiting.ForSocket", Cause.Blocked, "a synchronous socket read, as in a database driver"),
        new("/native", "/native", "Depot.Waiting.InNativeCode", Cause.Blocked, "a call into libc that sleeps"),
        new("/queue", "/queue", "Depot.Waiting.ForParcel", Cause.Blocked, "BlockingCollection.Take"),
        new("/call", "/call", "Depot.Waiting.ForCarrier", Cause.Blocked, "HttpClient.Send"),
        new("/chase", "/chase", "Depot.Busy.ChasePointers", Cause.Cpu, "a loop that stalls on one instruction"),
        new("/hash", "/hash", "Depot.Busy.Hash", Cause.Cpu, "arithmetic in native code"),
        new("/allocate", "/allocate", "Depot.Busy.Allocate", Cause.Cpu, "large allocations"),
        new("/lock", "/lock", "Depot.Busy.TakeFreeLock", Cause.Cpu, "a lock that nobody else wants"),
        new("/rate", "/rate", "Depot.Tariff.Rate", Cause.Cpu, "arithmetic in an explicit interface implementation"),
    ];

    static void Main()
    {
        var app = Recording.CreateBuilder().Build();
        app.MapGet("/signal", Waiting.ForSignal);
        app.MapGet("/pulse", Waiting.ForPulse);
        app.MapGet("/thread", Waiting.ForThread);
        app.MapGet("/socket", Waiting.ForSocket);
        app.MapGet("/native", Waiting.InNativeCode);
        app.MapGet("/queue", Waiting.ForParcel);
        app.MapGet("/call", Waiting.ForCarrier);
        app.MapGet("/chase", Busy.ChasePointers);
        app.MapGet("/hash", Busy.Hash);
        app.MapGet("/allocate", Busy.Allocate);
        app.MapGet("/lock", Busy.TakeFreeLock);
        app.MapGet("/rate", () => ((ITariff)new Tariff()).Rate());
        Recording.Run(app, Plants, []);
    }
}
