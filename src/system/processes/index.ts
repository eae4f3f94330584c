export { findProgram, findSystemProgram, foldersOnPath, keyVariables, scrubbedEnv, systemFolders } from './environment';
export { type Program, startProgram } from './program';
export { runProgram } from './run';
