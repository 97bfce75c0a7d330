; What a double click starts. It opens the app's window, and ends.
Target amd64-unicode
Name "fenlei"
OutFile "${OUTPUT}"
Icon "${ICON}"
RequestExecutionLevel user
SilentInstall silent

Section
  ; Explorer shows a zip as a folder, and takes out only the file that is clicked.
  IfFileExists "$EXEDIR\fenlei-python\python.exe" +3
    MessageBox MB_ICONINFORMATION "请先解压：右键单击压缩包，选“全部解压缩”，再到解压出的文件夹里双击“启动 fenlei”。$\n$\nExtract the whole zip first, and start fenlei from the extracted folder."
    Quit
  ; -I keeps out the packages and variables of any other Python on this PC.
  Exec '"$EXEDIR\fenlei-python\python.exe" -I "$EXEDIR\fenlei-python\start.py"'
SectionEnd
