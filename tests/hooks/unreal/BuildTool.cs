// The part of UnrealBuildTool that the plug-in's rules use. It prints their include path.
using System;
using System.Collections.Generic;

namespace UnrealBuildTool
{
    public class ReadOnlyTargetRules { }

    public class BuildException : Exception
    {
        public BuildException(string format, params object[] arguments) : base(string.Format(format, arguments)) { }
    }

    public class ModuleRules
    {
        public enum PCHUsageMode { Default, UseExplicitOrSharedPCHs }

        public ModuleRules(ReadOnlyTargetRules target) { }

        public string PluginDirectory => Environment.GetCommandLineArgs()[1];
        public PCHUsageMode PCHUsage;
        public bool bUseUnity;
        public List<string> PublicIncludePaths = new List<string>();
        public List<string> PublicDependencyModuleNames = new List<string>();
        public List<string> PrivateDependencyModuleNames = new List<string>();

        static void Main() => Console.WriteLine(new Glitchwatch(new ReadOnlyTargetRules()).PublicIncludePaths[0]);
    }
}
