// bundle ROOT FOLDER: makes FOLDER/known.dll into FOLDER/shop, an apphost, and FOLDER/single/known, a self-contained
// single file, as `dotnet publish` does. That command would need the network.

using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

var (root, folder) = (args[0], args[1]);
string Host(string name) => Directory.GetFiles(root + "/packs", name, SearchOption.AllDirectories).Single();
HostWriter.CreateAppHost(Host("apphost"), folder + "/shop", "known.dll");

string parts = Directory.CreateDirectory(folder + "/parts").FullName;
HostWriter.CreateAppHost(Host("singlefilehost"), parts + "/known", "known.dll");
File.WriteAllText(parts + "/known.runtimeconfig.json",
                  """{"runtimeOptions": {"configProperties": {"System.Globalization.Invariant": true}}}""");
var files = Directory.GetFiles(RuntimeEnvironment.GetRuntimeDirectory(), "*.dll")
                .Concat(Directory.GetFiles(parts)).Append(folder + "/known.dll");
new Bundler("known", folder + "/single", BundleOptions.None, OSPlatform.Linux, RuntimeInformation.OSArchitecture,
            Environment.Version)
    .GenerateBundle(files.Select(file => new FileSpec(file, Path.GetFileName(file))).ToList());
