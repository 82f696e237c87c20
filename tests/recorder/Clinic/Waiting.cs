// Services that are slow because they await or block.
using System.Threading.Channels;

namespace Northwind.Care.Services;

sealed class Repository<T>(Func<int, T> build)
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public async Task<T> LoadAsync<TKey>(TKey key)
    {
        using var _ = Truth.Await("Northwind.Care.Services.Repository.LoadAsync");
        await Task.Delay(40);
        return build(key!.GetHashCode());
    }
}

static class Lab
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<int> CountResultsAsync()
    {
        int total = 0;
        await foreach (int result in StreamResultsAsync()) total += result;
        return total;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async IAsyncEnumerable<int> StreamResultsAsync()
    {
        for (int result = 0; result < 3; result++)
        {
            using (Truth.Await("Northwind.Care.Services.Lab.StreamResultsAsync")) await Task.Delay(15);
            yield return result;
        }
    }
}

static class Insurance
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async ValueTask<int> QuoteAsync() => await CheckCoverAsync() ? 0 : 100;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async ValueTask<bool> CheckCoverAsync()
    {
        using var _ = Truth.Await("Northwind.Care.Services.Insurance.CheckCoverAsync");
        await Task.Delay(35);
        return true;
    }
}

static class Theatre
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<string> BookAsync()
    {
        SemaphoreSlim theatre = FreeAfter(30);
        using var _ = Truth.Await("Northwind.Care.Services.Theatre.BookAsync");
        await theatre.WaitAsync();
        return "booked";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string ClaimScanner()
    {
        SemaphoreSlim scanner = FreeAfter(30);
        using var _ = Truth.Blocked("Northwind.Care.Services.Theatre.ClaimScanner");
        scanner.Wait();
        return "claimed";
    }

    static SemaphoreSlim FreeAfter(int ms)
    {
        var semaphore = new SemaphoreSlim(0);
        new CancellationTokenSource(ms).Token.Register(() => semaphore.Release());
        return semaphore;
    }
}

static class Reception
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<int> NextTicketAsync()
    {
        var tickets = Channel.CreateUnbounded<int>();
        new CancellationTokenSource(30).Token.Register(() => tickets.Writer.TryWrite(1));
        using var _ = Truth.Await("Northwind.Care.Services.Reception.NextTicketAsync");
        return await tickets.Reader.ReadAsync();
    }
}

static class Summary
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<string> LoadAsync()
    {
        await Task.WhenAll(LoadAllergiesAsync(), LoadImagingAsync(), LoadAllergiesAsync());
        return "loaded";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task LoadAllergiesAsync()
    {
        using var _ = Truth.Await("Northwind.Care.Services.Summary.LoadAllergiesAsync");
        await Task.Delay(40);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task LoadImagingAsync()
    {
        using var _ = Truth.Await("Northwind.Care.Services.Summary.LoadImagingAsync");
        await Task.Delay(60);
    }
}

static class Visits
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<int> FetchAllAsync()
    {
        int length = 0;
        for (int visit = 0; visit < 8; visit++) length += (await FetchVisitAsync()).Length;
        return length;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task<string> FetchVisitAsync()
    {
        using var _ = Truth.Await("Northwind.Care.Services.Visits.FetchVisitAsync");
        return await Recording.Downstream.GetStringAsync("wait/10");
    }
}

static class Letters
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<string> PrintAsync() => await Task.Run(() =>
    {
        using var _ = Truth.Blocked("Northwind.Care.Services.Letters.PrintAsync");
        Thread.Sleep(30);
        return "printed";
    });

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<string> ReferAsync() => await Task.Run(async () =>
    {
        using var _ = Truth.Await("Northwind.Care.Services.Letters.ReferAsync");
        await Task.Delay(30);
        return "referred";
    });

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string LookUpBlocking()
    {
        using var _ = Truth.Blocked("Northwind.Care.Services.Letters.LookUpBlocking");
        return LookUpAsync().GetAwaiter().GetResult();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task<string> LookUpAsync()
    {
        await Task.Delay(30);
        return "found";
    }
}
