// The MVC and middleware side of the app.
using Microsoft.AspNetCore.Mvc;
using Northwind.Care.Services;

namespace Northwind.Care;

sealed class AuditMiddleware(RequestDelegate next)
{
    public async Task InvokeAsync(HttpContext http)
    {
        await next(http);
        if (http.Request.Path != "/audited") return;

        using var _ = Truth.Blocked("Northwind.Care.AuditMiddleware.InvokeAsync");
        Thread.Sleep(25);
    }
}

public sealed record Patient(int Id, string Name, int[] Readings);

[ApiController]
[Route("patients")]
public sealed class PatientsController : ControllerBase
{
    [HttpGet("{id}")]
    public async Task<ActionResult<Patient>> Get(int id) =>
        await new Repository<Patient>(key => new Patient(key, "Ada", [])).LoadAsync(id);

    [HttpGet("match")]
    public string Match() => Matcher.BestOf(["Ada", "Grace"]);

    [HttpGet("rank")]
    public int Rank() => Triage.Rank();

    [HttpGet("risk")]
    public ulong Risk() => Triage.Risk();

    [HttpGet("notes")]
    public int Redact() => Notes.Redact();

    [HttpGet("chart")]
    public int Chart() => Notes.SerialiseChart();
}
