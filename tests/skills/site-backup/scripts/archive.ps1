# Dot-sourced. Its caller sets $Service.

function Send-Archive {
    [CmdletBinding()]
    param(
        [Parameter(Mandatory, ValueFromPipeline)][string]$Path,
        [Alias('Tag')][string]$Label = 'nightly'
    )
    process {
        $request = @{
            Uri     = '{0}/v1/archives/{1}' -f $Service, $Label
            Method  = 'Put'
            InFile  = $Path
            Headers = @{ Authorization = "Bearer $env:ARCHIVE_TOKEN" }
        }
        Invoke-RestMethod @request -TimeoutSec 3
    }
}

function Write-Journal([string]$Message) {
    $journal = Join-Path (Get-Location) 'backups\journal.txt'
    "$(Get-Date -Format o) $Message" | Add-Content -LiteralPath $journal
}
