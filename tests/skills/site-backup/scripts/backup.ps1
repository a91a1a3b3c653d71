<#
.SYNOPSIS
    Packs the pages. See https://docs.archive.test for the service.
#>
param([string]$Label = 'manual', [switch]$KeepLocal)

$ErrorActionPreference = 'Stop'
$settings = Get-Content "$PSScriptRoot/settings.json" -Raw | ConvertFrom-Json
$Service = "https://$($settings.Host)"
. "$PSScriptRoot/archive.ps1"

New-Item -ItemType Directory -Force backups | Out-Null
$list = Join-Path backups pages.txt
Get-ChildItem -Filter *.html | ForEach-Object { $_.Name } | Out-File $list
$revision = git rev-parse --short HEAD 2>$null

try {
    $list | Send-Archive -Tag $Label
    Write-Journal "sent $revision"
}
catch {
    Write-Warning "The upload failed: $($_.Exception.Message)"
}
if (-not $KeepLocal) { Remove-Item $list }
