// The namespaces differ from the assembly's name on purpose.
using Northwind.Care.Services;

namespace Northwind.Care;

static class Program
{
    const string Services = "Northwind.Care.Services.";

    static readonly Plant[] Plants =
    [
        new("/patients/7", "patients/{id}", Services + "Repository.LoadAsync", Cause.Await, "an await in a generic class, under an MVC action"),
        new("/patients/match", "patients/match", Services + "Matcher.BestOf", Cause.Cpu, "arithmetic in a generic method"),
        new("/patients/rank", "patients/rank", Services + "Triage.Rank", Cause.Cpu, "LINQ sorting with a lambda for its key"),
        new("/patients/risk", "patients/risk", Services + "Triage.Risk", Cause.Cpu, "arithmetic in a local function"),
        new("/patients/notes", "patients/notes", Services + "Notes.Redact", Cause.Cpu, "a regular expression"),
        new("/patients/chart", "patients/chart", Services + "Notes.SerialiseChart", Cause.Cpu, "JSON serialisation"),
        new("/audited", "/audited", "Northwind.Care.AuditMiddleware.InvokeAsync", Cause.Blocked, "Thread.Sleep in middleware, after the endpoint"),
        new("/results", "/results", Services + "Lab.StreamResultsAsync", Cause.Await, "awaits in an async iterator"),
        new("/cover", "/cover", Services + "Insurance.CheckCoverAsync", Cause.Await, "a ValueTask method that awaits"),
        new("/dosage", "/dosage", Services + "Pharmacy.ComputeDosageAsync", Cause.Cpu, "arithmetic between calls of Task.Yield",
            "the waits in the thread pool's queue are not timed"),
        new("/theatre", "/theatre", Services + "Theatre.BookAsync", Cause.Await, "SemaphoreSlim.WaitAsync"),
        new("/scanner", "/scanner", Services + "Theatre.ClaimScanner", Cause.Blocked, "SemaphoreSlim.Wait"),
        new("/queue", "/queue", Services + "Reception.NextTicketAsync", Cause.Await, "reading a channel"),
        new("/summary", "/summary", Services + "Summary.LoadImagingAsync", Cause.Await, "three awaits that overlap",
            "await_ms sums overlapping waits"),
        new("/visits", "/visits", Services + "Visits.FetchVisitAsync", Cause.Await, "eight HTTP calls, one after another",
            "await_ms includes the CPU that HttpClient uses to send and receive"),
        new("/letter", "/letter", Services + "Letters.PrintAsync", Cause.Blocked, "Thread.Sleep in a lambda given to Task.Run"),
        new("/referral", "/referral", Services + "Letters.ReferAsync", Cause.Await, "an await in an async lambda given to Task.Run"),
        new("/legacy", "/legacy", Services + "Letters.LookUpBlocking", Cause.Blocked, "GetAwaiter().GetResult() on an async method"),
        new("/discharge", "/discharge", Services + "Ward.Settle", Cause.Cpu, "an await, then longer arithmetic, then an await"),
        new("/census", "/census", Services + "Ward.CountBeds", Cause.Cpu, "Parallel.For",
            "cpu_ms sums the threads, so it can exceed wall_ms"),
        new("/retry", "/retry", Services + "Ward.PageDoctorAsync", Cause.Await, "an await that ends in an exception, caught by its caller"),
        new("/ping", "/ping", null, null, "nothing"),
    ];

    static void Main()
    {
        var builder = Recording.CreateBuilder();
        builder.Services.AddControllers();
        var app = builder.Build();
        app.UseMiddleware<AuditMiddleware>();
        app.MapControllers();
        app.MapGet("/audited", () => "ok");
        app.MapGet("/results", Lab.CountResultsAsync);
        app.MapGet("/cover", Insurance.QuoteAsync);
        app.MapGet("/dosage", Pharmacy.ComputeDosageAsync);
        app.MapGet("/theatre", Theatre.BookAsync);
        app.MapGet("/scanner", Theatre.ClaimScanner);
        app.MapGet("/queue", Reception.NextTicketAsync);
        app.MapGet("/summary", Summary.LoadAsync);
        app.MapGet("/visits", Visits.FetchAllAsync);
        app.MapGet("/letter", Letters.PrintAsync);
        app.MapGet("/referral", Letters.ReferAsync);
        app.MapGet("/legacy", Letters.LookUpBlocking);
        app.MapGet("/discharge", Ward.DischargeAsync);
        app.MapGet("/census", Ward.TakeCensus);
        app.MapGet("/retry", Ward.CallForHelpAsync);
        app.MapGet("/ping", () => "ok");
        Recording.Run(app, Plants, []);
    }
}
