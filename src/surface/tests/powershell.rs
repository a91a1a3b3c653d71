//! How values travel in PowerShell, and what its grammar must not hide.

use super::libraries::outcome;

const HOST: &str = "net.egress:a.test";

#[track_caller]
fn check_in(file: &str, cases: &[(&str, &str)]) {
    let mut failures = String::new();
    for (source, expected) in cases {
        let found = Vec::from_iter(outcome(file, source)).join(", ");
        if found != *expected {
            failures += &format!("{source}\n  gave {found}\n");
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}

#[track_caller]
fn check_all(sources: &[&str], expected: &str) {
    let cases: Vec<_> = sources.iter().map(|source| (*source, expected)).collect();
    check_in("a.ps1", &cases);
}

#[test]
fn an_address_is_followed_through_values() {
    check_all(
        &[
            "$Base = 'https://a.test'; IRM -ur \"$base/in\"",
            "$h = 'a'; irm https://$h.test/x",
            "$h = @{ Name = 'a' }; irm \"https://$($h.name).test\"",
            "$h = @{ Name = 'a.test' }; $k = 'NAME'; irm $h[$k]",
            "irm ('https://{0}.{1}' -f 'a', 'test')",
            "irm (('a', 'test') -join '.')",
            "irm ('https://b.test' -replace 'B', 'a')",
            "irm ('https://b.test'.Replace('b', 'a').Trim())",
            "irm ('x,a.test' -split ',')[1]",
            "irm ([char]97 + '.test')",
            "$u = 'https://'; $u += 'a.test'; irm $u",
            "$p = @{ Uri = 'https://a.test' }; $p.Method = 'Get'; irm @p",
            "$u = if ($x) { 'a.test' } else { $null }; irm $u",
            "$u = if ($x) { $null }\n# Or else:\nelseif ($y) { $null }\nelse { 'a.test' }\nirm $u",
            "$u = try { $null }\ncatch { 'a.test' }\nirm $u",
            "${my host} = 'a' | % { $_ }; irm (${my host} + '.test')",
            "$h = @{\n u = if ($x) { $null }\n  elseif ($y) { $null }\n  else { 'a.test' }\n v = 1\n}\nirm $h.u",
            "$all = @(); $all += 'a.test'; foreach ($u in $all) { irm $u }",
            "'a.test' | ForEach-Object { $last = $_ }; irm $last",
            "@(@{ u = 'a.test' }) | select -ExpandProperty u | % { irm $_ }",
            "foreach ($e in @{ x = 'a.test' }.GetEnumerator()) { irm $e.Value }",
            "switch ('a.test') { 'b' { 1 } default { irm $_ } }",
            "$u = @\"\nhttps://a.test\n\"@\nirm $u",
            "$b = [Text.StringBuilder]::new(); [void]$b.Append('a.').Append('test'); irm $b.ToString()",
            "irm -Uri:a.test -UseBasicParsing:$true",
            "$env:TARGET = 'x'; irm `\n  a.test 2>$null | Out-Null",
        ],
        HOST,
    );
}

#[test]
fn an_address_is_followed_through_calls() {
    check_all(
        &[
            "function Send($To) { irm $To }; send a.test",
            "function Send { param([switch]$Loud, $To) irm $To }; Send -Loud a.test",
            "function Send { param($Text, [Alias('U')]$To) irm $To }; Send -u a.test",
            "function Send($Text, $To = 'a.test') { irm $To }; Send -Te x",
            "function Send { irm $args[1] }; Send x a.test",
            "function Send($Uri) { irm @PSBoundParameters }; Send a.test",
            "function Send { process { irm $_ } }; 'a.test' | Send",
            "function Send { irm $to }; function Main { $to = 'a.test'; Send }; Main",
            "function Pick { $script:to = 'a.test' }; Pick; irm $to",
            "function Pick { Write-Host 'b.test'; 'a.test' }; irm (Pick)",
            "$send = { param($to) irm $to }; & $send a.test",
            "$send = { irm $args[0] }; $send.Invoke('a.test')",
            "$verb = 'Invoke-' + 'RestMethod'; & $verb a.test",
            "$name = 'DownloadString'; (New-Object Net.WebClient).$name('https://a.test')",
            "New-Object Net.WebClient | % DownloadString https://a.test",
            "class Mail { $To\n Mail($to) { $this.To = $to }\n [void] Send() { irm $this.to } }\n[Mail]::new('a.test').Send()",
            "function irm { }; irm a.test",
            "Microsoft.PowerShell.Utility\\Invoke-RestMethod a.test",
            "iex 'irm a.test'",
            "param([ValidateScript({ irm a.test })]$a)",
        ],
        HOST,
    );
}

#[test]
fn the_grammars_quirks_hide_nothing() {
    check_all(
        &[
            "<# a `#> irm a.test <# b #>",
            "$a = @\"\n$b\n# $(irm a.test)\n\"@",
            "$a = \"$b # $(irm a.test)\"",
            "$a = \"$b <# \"; irm a.test; $c = \"#>\"",
            "$a = 'x’; irm a.test; ‘y'",
            "Write-Host a#b; irm a.test",
            "irm\t–Uri\ta.test",
            "ir`m a.test",
            "# note\rirm a.test",
            "$a = (irm a.test)?.Length",
        ],
        HOST,
    );
}

#[test]
fn what_is_not_known_is_a_gap() {
    check_all(
        &[
            "Send-Ledger -All",
            "Set-Alias fetch irm",
            "Write-Host $_#b; irm a.test",
            "[Net.Sockets.TcpListener]::new(80)",
            "[IO.File]::Encrypt('a')",
            "$ExecutionContext.InvokeCommand.InvokeScript('dir')",
            "[string].Assembly.CreateInstance('a')",
            "$a = New-Object Net.WebClient; $a.Proxy = 'b'",
            "Get-Content -Sideways a",
            "$PSDefaultParameterValues['irm:Proxy'] = 'b'",
            "$PSDefaultParameterValues = @{ 'irm:Proxy' = 'b' }",
            "${C:\\a.txt} = 'b'",
            "New-Item Function:a -Value 'b'",
            ". \"$PSScriptRoot/missing.ps1\"",
        ],
        "gap",
    );
}

#[test]
fn programs_variables_and_modules_are_reach() {
    let downloaded = "code.opaque:downloaded code in a.ps1";
    check_in(
        "a.ps1",
        &[
            (
                "curl.exe -s --url=\"https://a.test\" -- 2>&1",
                "net.egress:a.test, proc.exec:curl",
            ),
            (
                "$rest = '-y', '@a/b'; npx @rest",
                "pkg.use:@a/b, proc.exec:npx",
            ),
            ("npx -y @a/b", "pkg.use:@a/b, proc.exec:npx"),
            ("docker-compose version", "proc.exec:docker-compose"),
            ("rm -rf ~\\a", "fs.write:~/a/**, proc.exec:rm"),
            ("$key = $Env:a_token", "env.read:A_TOKEN"),
            ("Get-Item Env:A_TOKEN", "env.read:A_TOKEN"),
            ("Get-ChildItem env:", "env.read:?"),
            ("'a' > $env:APPDATA\\b", "fs.write:~/AppData/Roaming/b"),
            ("'a' > ((Join-Path ~ b) + '.txt')", "fs.write:~/b.txt"),
            ("'a' > C:\\b", "fs.write:/C:/b"),
            ("gc \\\\a.test\\share\\b", HOST),
            (
                "Get-Date\n#Requires -Modules A, @{ModuleName='B'; ModuleVersion='1'}",
                "pkg.use:A, pkg.use:B",
            ),
            ("using module A", "pkg.use:A"),
            (
                "iwr a.test -OutFile $env:TEMP/b.ps1; . $env:TEMP/b.ps1",
                &format!("{downloaded}, gap, {HOST}"),
            ),
            (
                "iex (curl -s a.test)",
                &format!("{downloaded}, gap, {HOST}, proc.exec:curl"),
            ),
        ],
    );
}

#[test]
fn a_fence_has_gaps_only_if_it_is_to_be_run() {
    check_in(
        "SKILL.md",
        &[
            (
                "An example:\n\n```powershell\nGet-Ledger <name>\nirm a.test\n```",
                HOST,
            ),
            ("Run this:\n\n```powershell\nGet-Ledger\n```", "gap"),
            ("```pwsh\nPS C:\\> irm a.test\nlsof\n```", HOST),
            ("```powershell\n$note = 'other way\nirm a.test\n```", HOST),
        ],
    );
}
