export { findProgram, findSystemProgram, foldersOnPath, keyVariables, scrubbedEnv, systemFolders } from './environment';
export { Lines } from './lines';
export { type Program, startProgram } from './program';
export { runProgram } from './run';
