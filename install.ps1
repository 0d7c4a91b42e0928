# Installs or upgrades flex for this user, then runs `flex install` with the given arguments.
# See docs/windows.md.
# Written for Windows PowerShell 5.1 too. It reads this file as ASCII, drops empty arguments to programs, and garbles
# double quotes in them.

# A block of its own, so that a download that is cut off does nothing, and a piped script leaves no names behind.
& {
param([string] $Script, [string[]] $Arguments)

# A publisher fills this in with a git URL or the URL of a wheel.
$DefaultSource = ''
# The last Python 3 that onnxruntime is known to have a build for, as in pyproject.toml.
$NewestWithVectors = 14

$Usage = @'
usage: install.ps1 [HOST...|all] [flags of `flex install`]

Installs or upgrades flex in ~\.local\share\flexcell, puts its commands in ~\.local\bin, and
connects it to the hosts you name, such as claude-code or codex. With none named, a first
install connects all that it finds, and an upgrade only those that have flex.

  --dry-run     show what would change, and leave nothing behind
  FLEX_SOURCE   a folder, wheel or git URL to install from
  FLEX_EXTRAS   `team` adds what a team server needs for PostgreSQL; upgrades keep it
  FLEX_PACKAGES folders or wheels of your own sources, with ; between them; upgrades keep them
'@

# With `Stop`, 5.1 takes any line on a program's stderr for a failure.
$ErrorActionPreference = 'Continue'
$PSNativeCommandUseErrorActionPreference = $false

function Write-Note([string] $Text) { [Console]::Error.WriteLine($Text) }

function Stop-Install([string] $Message, [string] $Hint) { throw "$Message`nhint: $Hint" }

function Find-Programs([string] $Name) {
  Get-Command $Name -CommandType Application -All -ErrorAction SilentlyContinue | ForEach-Object { $_.Source }
}

# Returns the interpreter outside any virtual environment, which its owner might delete. The Store's is passed over:
# Windows hides from other programs what it writes under AppData, where some hosts keep their configs.
function Test-Python([string] $Program, [string[]] $Options, [int] $Newest) {
  $probe = "import json, sys; assert (3, 11) <= sys.version_info[:2] <= (3, $Newest); " +
    "assert 'WindowsApps' not in sys.base_prefix; print(json.dumps(sys._base_executable))"
  try { $said = & $Program @Options -I -c $probe 2>$null } catch { return }
  if ($LASTEXITCODE -eq 0 -and $said) { "$said" | ConvertFrom-Json }
}

function Find-Python([string] $Uv) {
  foreach ($newest in $NewestWithVectors, 99) {
    foreach ($program in @(Find-Programs python) + @(Find-Programs python3)) {
      if ($found = Test-Python $program @() $newest) { return $found }
    }
    foreach ($launcher in @(Find-Programs py)) {
      foreach ($minor in [Math]::Min($newest, 16)..11) {
        if ($found = Test-Python $launcher @("-3.$minor") $newest) { return $found }
      }
    }
    if ($Uv) {
      $run = 'run', '--quiet', '--no-project', '--no-python-downloads', '--python', ">=3.11,<3.$($newest + 1)", 'python'
      if ($found = Test-Python $Uv $run $newest) { return $found }
    }
  }
  Stop-Install "found no Python 3.11 or newer, other than from the Microsoft Store; nothing was changed" `
    'install one with `winget install Python.Python.3.13` or `uv python install`, then run this again'
}

function Test-Checkout([string] $Folder) {
  $about = Join-Path $Folder 'pyproject.toml'
  (Test-Path -LiteralPath (Join-Path $Folder 'flex/entry.py')) -and (Test-Path -LiteralPath $about) -and
    (Select-String -LiteralPath $about -Pattern '^name = "flexcell"' -Quiet)
}

# Takes pip's spelling too: git+URL@REVISION.
function Copy-Repository([string] $Url, [string] $Folder) {
  $revision = ''
  if ($Url -match '^git\+(.*://[^/]*/.*)@([^@]+)$') { $Url, $revision = $Matches[1], $Matches[2] }
  $git = Find-Programs git | Select-Object -First 1
  if (-not $git) { Stop-Install 'a git URL needs git; nothing was changed' 'install git, or set FLEX_SOURCE to a wheel' }
  & $git clone --quiet '--' ($Url -replace '^git\+') $Folder | Out-Null
  if ($LASTEXITCODE -eq 0 -and $revision) { & $git -C $Folder checkout --quiet $revision '--' | Out-Null }
  if ($LASTEXITCODE) {
    Stop-Install 'could not fetch flex with git; nothing was changed' 'check FLEX_SOURCE and your access to it'
  }
  $Folder
}

# Returns a folder, a file or the URL of a package. Never a bare name: on PyPI that is someone else's.
function Get-Source([string] $Scratch) {
  $source = $env:FLEX_SOURCE
  if (-not $source -and $Script -and (Test-Checkout (Split-Path $Script))) { $source = Split-Path $Script }
  if (-not $source) { $source = $DefaultSource }
  if (-not $source) {
    Stop-Install 'this copy of install.ps1 does not know where to get flex; nothing was changed' `
      'run it from a clone of flex, or set FLEX_SOURCE to a folder, a wheel or a git URL'
  }
  if ($source -match '://.*(\.whl([?#].*)?|\.tar\.gz|\.zip)$') { return $source }
  if ($source -match '://|^[^\\/]+@[^\\/]+:') {
    $source = Copy-Repository $source (Join-Path $Scratch 'clone')
  } elseif (-not (Test-Path -LiteralPath $source)) {
    Stop-Install "the source '$source' is not a folder, a wheel or a git URL; nothing was changed" 'correct FLEX_SOURCE'
  }
  $path = (Convert-Path -LiteralPath $source).TrimEnd('\', '/')
  if ((Test-Path -LiteralPath $path -PathType Container) -and -not (Test-Checkout $path)) {
    Stop-Install 'the source is not a checkout of flex; nothing was changed' 'correct FLEX_SOURCE'
  }
  $path
}

# Returns the open lock file. The system closes it however this script ends.
function Wait-OtherInstalls([string] $Root) {
  foreach ($attempt in 1..3600) {
    try {
      return [IO.File]::Open((Join-Path $Root 'lock'), 'OpenOrCreate', 'ReadWrite', 'None')
    } catch [IO.IOException] {
      if ($attempt -eq 1) { Write-Note 'Waiting for another install of flex to end...' }
      Start-Sleep -Seconds 1
    }
  }
  Stop-Install 'another install of flex has not ended; nothing was changed' 'end it, and run this again'
}

# Returns the folder of the installed version, or nothing. PowerShell 7 also runs where `current` is a link.
function Get-Current([string] $Root) {
  $current = Join-Path $Root 'current'
  if (-not (Test-Path -LiteralPath $current)) { return }
  $name = (Get-Item -LiteralPath $current -Force).Target | Select-Object -First 1
  if (-not $name) { $name = [IO.File]::ReadAllText($current).Trim() }
  Join-Path $Root $name
}

function Get-PythonOf([string] $Environment) {
  if ([Environment]::OSVersion.Platform -eq 'Win32NT') { return Join-Path $Environment 'Scripts/python.exe' }
  "$Environment/bin/python"
}

# Returns what the tools said if they failed. They run away from the current folder's settings, and from variables
# that would send the files elsewhere.
function New-Environment([string] $Python, [string] $Uv, [string] $Environment, [string] $Requirement, [string] $Scratch) {
  $before = @{}
  $during = @{ NO_COLOR = '1'; PIP_NO_CACHE_DIR = '1'; UV_NO_CACHE = '1' }
  foreach ($name in 'PYTHONPATH', 'PYTHONHOME', 'VIRTUAL_ENV', 'CONDA_PREFIX', 'PIP_TARGET', 'PIP_PREFIX', 'PIP_ROOT',
    'PIP_PYTHON') { $during[$name] = $null }
  foreach ($name in $during.Keys) { $before[$name] = [Environment]::GetEnvironmentVariable($name) }
  Push-Location -LiteralPath $Scratch
  try {
    foreach ($name in $during.Keys) { Set-Item "env:$name" $during[$name] }
    $own = Get-PythonOf $Environment
    if ($Uv) {
      [IO.File]::WriteAllText((Join-Path $Scratch 'uv.toml'), '')
      $said = & $Uv venv --quiet --no-project --python $Python $Environment 2>&1
      if ($LASTEXITCODE -eq 0) { $said = & $Uv pip install --quiet --no-deps --python $own $Requirement 2>&1 }
    } else {
      $said = & $Python -I -m venv $Environment 2>&1
      $flags = '--quiet', '--no-deps', '--no-compile', '--no-user', '--no-input', '--disable-pip-version-check'
      if ($LASTEXITCODE -eq 0) { $said = & $own -I -m pip install @flags $Requirement 2>&1 }
    }
    if ($LASTEXITCODE) { @($said; "(exit code $LASTEXITCODE)") -join "`n" }
  } finally {
    Pop-Location
    foreach ($name in $before.Keys) { Set-Item "env:$name" $before[$name] }
  }
}

if ($Arguments -contains '-h' -or $Arguments -contains '--help') { $global:LASTEXITCODE = 0; return $Usage }
$userHome = if ($env:USERPROFILE) { $env:USERPROFILE } else { $HOME }
$root = [IO.Path]::Combine($userHome, '.local', 'share', 'flexcell')
$scratch = Join-Path ([IO.Path]::GetTempPath()) "flexcell.$([Guid]::NewGuid().ToString('N'))"
$environment, $lock, $code = '', $null, 1
try {
  $null = [IO.Directory]::CreateDirectory($scratch)
  $uv = Find-Programs uv | Select-Object -First 1
  $python = Find-Python $uv
  $source = Get-Source $scratch
  $requirement, $locked = "flexcell @ $source", ''
  if ($source -notmatch '://') {
    $requirement = 'flexcell @ ' + (& $python -I -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' $source)
    if ([IO.File]::Exists((Join-Path $source 'uv.lock'))) { $locked = Join-Path $source 'uv.lock' }
  }
  if ($Arguments -contains '--dry-run') {
    $environment = Join-Path $scratch 'environment'
  } else {
    $null = [IO.Directory]::CreateDirectory($root), [IO.Directory]::CreateDirectory([IO.Path]::Combine($userHome, '.local', 'bin'))
    $lock = Wait-OtherInstalls $root
    $environment = Join-Path $root "env.$([Guid]::NewGuid().ToString('N').Substring(0, 6))"
  }
  $previous = Get-Current $root
  $kept = if ($previous) { 'the installed version is unchanged' } else { 'nothing was installed' }

  Write-Note "[1/4] Making a private environment for flex, with $python"
  if ($said = New-Environment $python $uv $environment $requirement $scratch) {
    Write-Note $said
    $causes = Join-Path $source 'flex/install/program/causes.py' -ErrorAction SilentlyContinue
    if ($locked -and ($cause = $said | & $python -I $causes)) { Stop-Install "could not build flex, as $($cause[0]); $kept" $cause[1] }
    Stop-Install "could not install flex from its source; $kept" 'see the error above, and check FLEX_SOURCE'
  }
  $options = @("--requirement=$requirement", "--lock=$locked", "--uv=$uv")
  if ($previous) { $options += '--upgrade', "--previous=$(Join-Path $root 'current')" }
  & (Get-PythonOf $environment) -I -X utf8 -m flex.install.setup @options '--' @Arguments
  $code = $LASTEXITCODE
} catch {
  Write-Note "flex: $($_.Exception.Message)"
} finally {
  foreach ($folder in $environment, $scratch) {
    if ($folder -and $folder -ne (Get-Current $root)) { Remove-Item -LiteralPath $folder -Recurse -Force -ErrorAction SilentlyContinue }
  }
  if ($lock) { $lock.Dispose() }
}
$global:LASTEXITCODE = $code
} $PSCommandPath $args

# In a piped script, `exit` would close the user's window.
if ($PSCommandPath) { exit $LASTEXITCODE }
