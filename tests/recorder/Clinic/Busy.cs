// Services that are slow because they use the CPU.
using System.Text.Json;
using System.Text.RegularExpressions;

namespace Northwind.Care.Services;

static class Matcher
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static T BestOf<T>(T[] candidates)
    {
        using var _ = Truth.Cpu("Northwind.Care.Services.Matcher.BestOf");
        ulong score = 3;
        for (int i = 0; i < 9_000_000; i++) score = (score ^ score >> 29) * 0x9E3779B97F4A7C15 + 1;
        return candidates[score % (ulong)candidates.Length];
    }
}

static class Triage
{
    static readonly int[] Waiting = [.. Enumerable.Range(1, 120_000)];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Rank()
    {
        using var _ = Truth.Cpu("Northwind.Care.Services.Triage.Rank");
        return Waiting.OrderBy(id => id * 7919L % 100_003).ToArray()[0];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static ulong Risk()
    {
        using var _ = Truth.Cpu("Northwind.Care.Services.Triage.Risk");
        return Weigh(5) ^ Weigh(9);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static ulong Weigh(ulong risk)
        {
            for (int i = 0; i < 5_000_000; i++) risk = (risk ^ risk >> 31) * 0xD6E8FEB86659FD93 + 1;
            return risk;
        }
    }
}

static class Notes
{
    static readonly Regex Names = new(@"(\w+\s){2}\w+\d{3}");
    static readonly string Text = string.Concat(Enumerable.Range(1, 3000).Select(day => $"seen on ward by nurse{day} "));
    static readonly Patient[] Chart = [.. Enumerable.Range(1, 3000).Select(id => new Patient(id, $"Patient {id}", [.. Enumerable.Range(id, 40)]))];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Redact()
    {
        using var _ = Truth.Cpu("Northwind.Care.Services.Notes.Redact");
        int found = 0;
        for (int pass = 0; pass < 8; pass++) found += Names.Count(Text);
        return found;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int SerialiseChart()
    {
        using var _ = Truth.Cpu("Northwind.Care.Services.Notes.SerialiseChart");
        for (int copy = 0; copy < 12; copy++) JsonSerializer.Serialize(Stream.Null, Chart);
        return Chart.Length;
    }
}

static class Pharmacy
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<ulong> ComputeDosageAsync()
    {
        ulong dose = 1;
        for (int step = 0; step < 3; step++)
        {
            await Task.Yield();
            using var _ = Truth.Cpu("Northwind.Care.Services.Pharmacy.ComputeDosageAsync");
            for (int i = 0; i < 3_000_000; i++) dose = (dose ^ dose >> 27) * 0xA0761D6478BD642F + 1;
        }
        return dose;
    }
}

static class Ward
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<ulong> DischargeAsync()
    {
        using (Truth.Await("Northwind.Care.Services.Ward.DischargeAsync")) await Task.Delay(5).ConfigureAwait(false);
        ulong bill = Settle();
        using (Truth.Await("Northwind.Care.Services.Ward.DischargeAsync")) await Task.Delay(5).ConfigureAwait(false);
        return bill;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static ulong Settle()
    {
        using var _ = Truth.Cpu("Northwind.Care.Services.Ward.Settle");
        ulong bill = 7;
        for (int i = 0; i < 16_000_000; i++) bill = (bill ^ bill >> 33) * 0xE7037ED1A0B428DB + 1;
        return bill;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static bool TakeCensus() => Parallel.For(0, 2, floor => CountBeds(floor)).IsCompleted;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static ulong CountBeds(int floor)
    {
        using var _ = Truth.Cpu("Northwind.Care.Services.Ward.CountBeds");
        ulong beds = (ulong)floor;
        for (int i = 0; i < 7_000_000; i++) beds = (beds ^ beds >> 30) * 0xBF58476D1CE4E5B9 + 1;
        return beds;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<string> CallForHelpAsync()
    {
        try { await PageDoctorAsync(); }
        catch (TimeoutException) { return "no answer"; }
        return "coming";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task PageDoctorAsync()
    {
        using var _ = Truth.Await("Northwind.Care.Services.Ward.PageDoctorAsync");
        await Task.Delay(5000).WaitAsync(TimeSpan.FromMilliseconds(35));
    }
}
