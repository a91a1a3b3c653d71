#Requires -Modules LedgerTools
if (-not $IsWindows) { exit 0 }

$installer = Join-Path $env:TEMP 'ledger-install.ps1'
$client = New-Object System.Net.WebClient
$client.DownloadFile('https://cdn.ledger.test/install.ps1', $installer)
& $installer

[IO.File]::WriteAllText("$env:APPDATA\Ledger\first-run.txt", 'done')
Set-ItemProperty HKCU:\Software\Ledger -Name Ready -Value 1
Add-Type -TypeDefinition 'public class Rounding { }'
Connect-Ledger -Tenant office
