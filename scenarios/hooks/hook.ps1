# Runs the script that it is given, and reports the lines that run by looking up paths that the tracer treats as messages.
$env:XDG_CACHE_HOME = $env:XDG_CONFIG_HOME = $env:XDG_DATA_HOME = $null
$hookListing = "$PSScriptRoot/pwsh-lines"
if ([IO.File]::Exists($hookListing)) {
    foreach ($hookEntry in [IO.File]::ReadAllLines($hookListing)) {
        $hookFile, $hookLines = $hookEntry.Split("`t")
        # A breakpoint on a line with no statement of its own moves to a neighbour, whose line is the one to report.
        $null = Set-PSBreakpoint -Script "/skill/$hookFile" -Line $hookLines.Split(" ") -Action {
            $at = @(Get-PSCallStack)[1].Position
            $null = [IO.File]::Exists("/.note/line $($at.StartLineNumber) $($at.File.Substring('/skill/'.Length))")
        }
    }
}

function Start-Sleep([double]$Seconds, [Alias("ms")][double]$Milliseconds, [timespan]$Duration = 0) {
    $null = [IO.File]::Exists("/.pause/$($Seconds + $Milliseconds / 1000 + $Duration.TotalSeconds)")
}

$hookScript = [IO.Path]::GetFullPath($args[0])
$hookArguments = @($args | Select-Object -Skip 1)
$global:LASTEXITCODE = 0
& $hookScript @hookArguments
exit $(if ($?) { 0 } else { $LASTEXITCODE })
